//===- PackConstants.cpp - Packs constant weights once --------------------===//
//
//   %w = arith.constant dense<[[1, 2], [3, 4]]>
//   %packed = hop.stage ins(hop.transpose %w) { <a copy> }
//
// becomes
//
//   %packed = arith.constant dense<[[1, 3], [2, 4]]>
//
//===----------------------------------------------------------------------===//

#include "backends/cpu/Passes.h"
#include "dialects/hop/KnownElements.h"
#include "lib/schedule/fusion/Stages.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "runtime/CallContext.h"

namespace mlir::hop {

#define GEN_PASS_DEF_PACKCONSTANTSPASS
#include "backends/cpu/Passes.h.inc"

using Bytes = std::vector<char>;

static Value skipViews(Value tensor) {
  while (isa_and_present<TransposeOp, SliceOp, ReshapeOp, FlipOp>(
      tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

/// Empty unless `tensor` itself is known, with whole bytes for each element.
static ArrayRef<char> getKnownBytes(Value tensor) {
  if (!isFloat(tensor))
    return {};
  if (DenseElementsAttr data; matchPattern(tensor, m_Constant(&data)))
    return data.isSplat() ? ArrayRef<char>() : data.getRawData();
  auto argument = dyn_cast<BlockArgument>(tensor);
  auto function =
      dyn_cast<func::FuncOp>(tensor.getParentBlock()->getParentOp());
  return argument && function
             ? getKnownElements(function, argument.getArgNumber())
             : ArrayRef<char>();
}

bool isViewOfConstant(Value tensor) {
  return !getKnownBytes(skipViews(tensor)).empty();
}

static void appendStrided(Bytes &to, const char *from, ArrayRef<int64_t> shape,
                          ArrayRef<int64_t> strides, int64_t size) {
  if (shape.empty() || (shape.size() == 1 && strides.front() == size)) {
    to.insert(to.end(), from, from + size * (shape.empty() ? 1 : shape[0]));
    return;
  }
  for (int64_t i : llvm::seq(shape.front()))
    appendStrided(to, from + i * strides.front(), shape.drop_front(),
                  strides.drop_front(), size);
}

/// The elements of a view of a constant, in row-major order.
static Bytes evaluate(Value view) {
  if (view == skipViews(view))
    return getKnownBytes(view).vec();
  Operation *op = view.getDefiningOp();
  Bytes input = evaluate(op->getOperand(0));
  if (isa<ReshapeOp>(op))
    return input;
  int64_t size = elementBytes(view.getType()), offset = 0;
  SmallVector<int64_t> strides = computeStrides(shapeOf(op->getOperand(0)));
  for (int64_t &stride : strides)
    stride *= size;
  if (auto slice = dyn_cast<SliceOp>(op)) {
    offset = linearize(slice.getOffsets(), strides);
    strides = computeElementwiseMul(strides, slice.getSteps());
  } else if (auto flip = dyn_cast<FlipOp>(op)) {
    for (int64_t dim : flip.getDims()) {
      offset += (shapeOf(view)[dim] - 1) * strides[dim];
      strides[dim] = -strides[dim];
    }
  } else {
    strides = applyPermutation(strides, cast<TransposeOp>(op).getDims());
  }
  Bytes result;
  result.reserve(size * shapedType(view).getNumElements());
  appendStrided(result, input.data() + offset, shapeOf(view), strides, size);
  return result;
}

static bool isCopy(StageOp stage) {
  return stage.getInputs().size() == 1 && stage.getNumResults() == 1 &&
         stage.getNumReductions() == 0 &&
         stage.getYielded().front() == stage.getBody()->getArgument(0);
}

namespace {

struct PackConstantsPass : impl::PackConstantsPassBase<PackConstantsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    function.walk([&](StageOp stage) {
      if (!isCopy(stage) || !isViewOfConstant(stage.getInputs().front()) ||
          llvm::is_contained(stage.getShape(), 0))
        return;
      Value view = stage.getInputs().front(), packed;
      Bytes bytes = evaluate(view);
      if (isa<BlockArgument>(skipViews(view))) {
        unsigned number = function.getNumArguments();
        (void)function.insertArgument(number, view.getType(), {},
                                      stage.getLoc());
        setKnownElements(function, number,
                         HeapAsmResourceBlob::allocateAndCopyWithAlign(
                             bytes, kBufferAlignment));
        packed = function.getArgument(number);
      } else {
        TensorBuilder b(stage);
        packed = arith::ConstantOp::create(
            b, DenseElementsAttr::getFromRawBuffer(shapedType(view), bytes));
      }
      stage.getResult(0).replaceAllUsesWith(packed);
    });
    eraseDeadOps(function);
  }
};

} // namespace
} // namespace mlir::hop
