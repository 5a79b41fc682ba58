//===- SkipViews.cpp - Views that hide what a stack is used for -----------===//
//
//   sum(reshape(%ys))    =>    sum(%ys)
//   flip(%ys)[:5]        =>    flip(%ys[-5:])
//
//===----------------------------------------------------------------------===//

#include "lib/transforms/unstack/SkipViews.h"
#include "dialects/hop/TensorBuilder.h"

namespace mlir::hop {

static Value sliceBeforeFlip(TensorBuilder &b, FlipOp flip, SliceOp slice) {
  SmallVector<int64_t> offsets(slice.getOffsets());
  for (int64_t dim : flip.getDims()) {
    int64_t extent = shapeOf(flip)[dim], count = shapeOf(slice)[dim];
    if (ShapedType::isStatic(extent) && count > 0)
      offsets[dim] =
          extent - 1 - offsets[dim] - (count - 1) * slice.getSteps()[dim];
  }
  return b.flip(
      b.slice(flip.getInput(), offsets, shapeOf(slice), slice.getSteps()),
      flip.getDims());
}

/// What `user` gives, made without `view`; or null.
static Value bypass(Operation *view, Operation *user) {
  TensorBuilder b(user);
  Value input = view->getOperand(0);
  auto flip = dyn_cast<FlipOp>(view);
  if (auto slice = dyn_cast<SliceOp>(user); slice && flip)
    return sliceBeforeFlip(b, flip, slice);
  auto reduce = dyn_cast<ReduceOp>(user);
  if (!reduce)
    return nullptr;
  if (rankOf(reduce) == 0)
    return b.reduce(reduce.getKind(), input, otherDims(rankOf(input), {}));
  if (flip && llvm::all_of(flip.getDims(), [&](int64_t dim) {
        return llvm::is_contained(reduce.getDims(), dim);
      }))
    return b.reduce(reduce.getKind(), input, reduce.getDims());
  return nullptr;
}

void skipViews(Value stack) {
  for (Operation *view : llvm::to_vector(stack.getUsers())) {
    if (!isa<FlipOp, ReshapeOp>(view))
      continue;
    for (Operation *user : llvm::to_vector(view->getUsers())) {
      if (Value direct = bypass(view, user)) {
        user->getResult(0).replaceAllUsesWith(direct);
        user->erase();
      }
    }
    if (view->use_empty())
      view->erase();
  }
}

} // namespace mlir::hop
