//===- ShortAxes.cpp - Unrolls the coordinates of pairs -------------------===//
//
//   d = p[None] - p[:, None]             dx, dy = x[None] - x[:, None], ...
//   w = f(sum(d * d, -1))           =>   w = f(dx * dx + dy * dy)
//   sum(d * w[..., None], 1)             stack(sum(dx * w, 1), sum(dy * w, 1))
//
// All the work on a pair then has one shape, and so becomes one stage, which
// stores nothing that has an element for each pair.
//
//===----------------------------------------------------------------------===//

#include "lib/schedule/fusion/ShortAxes.h"
#include "dialects/hop/TensorBuilder.h"
#include "lib/analysis/Cost.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::hop {

static bool keepsLastAxis(BroadcastOp op) {
  return llvm::is_contained(op.getDims(), rankOf(op) - 1);
}

/// The elementwise ops that give the input of `op`, each after its operands. It
/// is empty unless the last axis comes only from tensors that are far smaller.
static SetVector<Operation *> findOuterExpression(ReduceOp op) {
  constexpr int64_t kLongestAxis = 4;
  constexpr double kLeastExpansion = 16;
  constexpr size_t kMostOps = 64;
  ArrayRef<int64_t> shape = shapeOf(op.getInput());
  if (shape.size() < 3 || shape.back() < 2 || shape.back() > kLongestAxis)
    return {};
  double largestLeaf = estimateElements(op.getInput()) / kLeastExpansion;
  SetVector<Operation *> ops;
  size_t numSeen = 0;
  bool hasAxis = false;
  auto visit = [&](auto &self, Value value) -> bool {
    if (auto leaf = value.getDefiningOp<BroadcastOp>()) {
      hasAxis |= keepsLastAxis(leaf);
      return !keepsLastAxis(leaf) ||
             estimateElements(leaf.getInput()) <= largestLeaf;
    }
    Operation *source = value.getDefiningOp();
    if (ops.contains(source))
      return true;
    return source && source->getBlock() == op->getBlock() &&
           isElementwise(source) && ++numSeen <= kMostOps &&
           llvm::all_of(source->getOperands(),
                        [&](Value operand) { return self(self, operand); }) &&
           ops.insert(source);
  };
  return visit(visit, op.getInput()) && hasAxis ? ops
                                                : SetVector<Operation *>();
}

/// `leaf[..., position]`.
static Value pick(TensorBuilder &b, BroadcastOp leaf, int64_t position) {
  MixedShape shape = b.shape(leaf.getResult());
  shape.pop_back();
  Value input = leaf.getInput();
  if (!keepsLastAxis(leaf))
    return b.broadcast(input, shape, leaf.getDims());
  int64_t last = rankOf(input) - 1;
  return b.broadcast(b.dropUnitDim(b.sliceDim(input, last, position, 1), last),
                     shape, leaf.getDims().drop_back());
}

static Value buildTerms(TensorBuilder &b, ArrayRef<Operation *> ops,
                        int64_t position) {
  IRMapping picked;
  for (Operation *op : ops) {
    for (Value operand : op->getOperands()) {
      if (!picked.contains(operand))
        picked.map(operand,
                   pick(b, operand.getDefiningOp<BroadcastOp>(), position));
    }
    Value result = b.clone(*op, picked)->getResult(0);
    result.setType(reducedType(result, rankOf(result) - 1));
  }
  return picked.lookup(ops.back()->getResult(0));
}

static Value unroll(ReduceOp op, ArrayRef<Operation *> ops) {
  TensorBuilder b(op);
  SmallVector<Value> parts;
  for (int64_t position : llvm::seq(shapeOf(op.getInput()).back()))
    parts.push_back(buildTerms(b, ops, position));
  ArrayRef<int64_t> dims = op.getDims();
  if (llvm::is_contained(dims, rankOf(op.getInput()) - 1)) {
    Value total = parts.front();
    for (Value part : llvm::drop_begin(parts))
      total = b.combine(op.getKind(), total, part);
    return dims.size() == 1 ? total
                            : b.reduce(op.getKind(), total, dims.drop_back());
  }
  int64_t last = rankOf(op) - 1;
  for (Value &part : parts)
    part = b.insertUnitDim(b.reduce(op.getKind(), part, dims), last);
  return b.concatenate(parts, last);
}

void unrollShortAxes(func::FuncOp function) {
  function.walk([](ReduceOp op) {
    SetVector<Operation *> ops = findOuterExpression(op);
    if (ops.empty())
      return;
    op.replaceAllUsesWith(unroll(op, ops.getArrayRef()));
    op.erase();
  });
}

} // namespace mlir::hop
