//===- PackWeights.cpp - Lays weights out in the order they are read ------===//
//
//   hop.scan { hop.stage [m, k, n] reduce sum ins(%h, broadcast %w) }
//
// becomes
//
//   %packed = <a copy of %w as [n / p, k, p]>
//   hop.scan { hop.stage [m, k, n / p, p] reduce sum ins(%h, <%packed>) }
//
// where p is the width of the product's register tile. The kernel then reads
// aligned vectors from consecutive addresses, even if %w was transposed.
//
// If p does not divide n, the last columns become a product of their own.
//
//===----------------------------------------------------------------------===//

#include "backends/cpu/Passes.h"
#include "backends/cpu/Tiling.h"
#include "lib/analysis/Cost.h"
#include "lib/schedule/fusion/Stages.h"

namespace mlir::hop {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "backends/cpu/Passes.h.inc"

/// Whether a view has moved the elements of a row of `tensor` apart.
static bool hasScatteredRows(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op || !isView(op))
    return false;
  if (auto transpose = dyn_cast<TransposeOp>(op);
      transpose && transpose.getDims().back() != rankOf(tensor) - 1)
    return true;
  if (auto slice = dyn_cast<SliceOp>(op); slice && slice.getSteps().back() != 1)
    return true;
  return hasScatteredRows(op->getOperand(0));
}

/// Whether `tensor` shows windows, whose copy would repeat what they share.
static bool showsWindows(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return op && isView(op) &&
         (isa<WindowsOp>(op) || showsWindows(op->getOperand(0)));
}

/// Whether one copy of `tensor` would serve many runs of `user`.
static bool isReused(Value tensor, Operation *user) {
  if (isViewOfConstant(tensor))
    return true;
  for (; user->getBlock() != tensor.getParentBlock();
       user = user->getParentOp()) {
    if (isa<LoopLikeOpInterface>(user->getParentOp()))
      return true;
  }
  return false;
}

static Value splitLastDim(TensorBuilder &b, Value tensor, int64_t width) {
  SmallVector<int64_t> shape(shapeOf(tensor));
  shape.back() /= width;
  shape.push_back(width);
  return b.reshape(tensor, shape);
}

/// A copy of `stage` for other factors, with `change` applied to its inits.
static StageOp rebuild(TensorBuilder &b, StageOp stage, Value lhs, Value rhs,
                       function_ref<Value(Value init)> change) {
  SmallVector<Value> inits = llvm::map_to_vector(stage.getInits(), change);
  auto types = llvm::map_to_vector(stage.getResults(), [&](Value result) {
    return Type(shapedType(inits.front()).clone(elementTypeOf(result)));
  });
  auto copy = StageOp::create(
      b, types, ValueRange{lhs, rhs}, inits, ValueRange(),
      b.getDenseI64ArrayAttr(shapeOf(lhs)), stage.getExtents(),
      stage.getReducedAttr(), stage.getKindsAttr(), stage->getNumRegions() - 1);
  copy->setDiscardableAttrs(stage->getDiscardableAttrDictionary());
  IRMapping mapping;
  for (auto [from, to] : llvm::zip(stage->getRegions(), copy->getRegions()))
    from.cloneInto(&to, mapping);
  return copy;
}

static void packInPanels(StageOp stage, int64_t width) {
  auto spread = stage.getInputs().back().getDefiningOp<BroadcastOp>();
  TensorBuilder early(stage);
  early.setInsertionPointAfterValue(spread.getInput());
  int64_t panelDim = rankOf(spread.getInput()) - 1;
  Value packed = materialize(
      early, early.moveDim(splitLastDim(early, spread.getInput(), width),
                           panelDim, 0));

  TensorBuilder b(stage);
  Value lhs = splitLastDim(b, stage.getInputs().front(), width);
  MixedShape shape = b.shape(lhs);
  SmallVector<int64_t> dims(spread.getDims());
  dims.push_back(dims.back() + 1);
  Value rhs = b.broadcast(b.moveDim(packed, 0, panelDim), shape, dims);
  StageOp product = rebuild(b, stage, lhs, rhs, [&](Value init) {
    return splitLastDim(b, init, width);
  });
  for (auto [result, split] :
       llvm::zip(stage.getResults(), product.getResults()))
    result.replaceAllUsesWith(b.reshape(split, shapeOf(result)));
}

/// The same product for `count` of its columns, from `first`.
static StageOp takeColumns(StageOp stage, BroadcastOp spread, int64_t first,
                           int64_t count) {
  auto take = [&](TensorBuilder &b, Value tensor) {
    return b.sliceDim(tensor, rankOf(tensor) - 1, first, count);
  };
  TensorBuilder b(stage), early(stage);
  early.setInsertionPointAfterValue(spread.getInput());
  Value lhs = take(b, stage.getInputs().front());
  Value rhs = b.broadcast(take(early, spread.getInput()), b.shape(lhs),
                          spread.getDims());
  return rebuild(b, stage, lhs, rhs, [&](Value init) { return take(b, init); });
}

namespace {

struct PackWeightsPass : impl::PackWeightsPassBase<PackWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](StageOp stage) {
      if (isContraction(stage) && !stage.getShape().empty())
        pack(stage);
    });
    eraseDeadOps(getOperation());
  }

  void packInTwo(StageOp stage, BroadcastOp spread, int64_t count,
                 int64_t width) {
    StageOp first = takeColumns(stage, spread, 0, count);
    StageOp last =
        takeColumns(stage, spread, count, stage.getShape().back() - count);
    for (auto [result, left, right] :
         llvm::zip(stage.getResults(), first.getResults(), last.getResults()))
      result.replaceAllUsesWith(
          TensorBuilder(stage).concatenate({left, right}, rankOf(result) - 1));
    packInPanels(first, width);
    pack(last);
  }

  void pack(StageOp stage) {
    auto spread = stage.getInputs().back().getDefiningOp<BroadcastOp>();
    auto column = static_cast<int64_t>(stage.getShape().size()) - 1;
    int64_t columns = stage.getShape().back();
    if (!spread || spread.getDims().empty() ||
        spread.getDims().back() != column || stage.isReduced(column) ||
        ShapedType::isDynamic(columns) || columns < 4 || showsWindows(spread))
      return;

    // The rows that read each element of the weight.
    SmallVector<int64_t> rowExtents;
    double rows = 1;
    for (int64_t dim : otherDims(column, spread.getDims())) {
      int64_t extent = estimateExtent(stage, stage.getShape()[dim]);
      rowExtents.push_back(std::max<int64_t>(extent, 1));
      rows *= extent;
    }
    std::optional<size_t> rowDim = chooseRowDim(rowExtents);
    int64_t tileRows = rowDim ? rowExtents[*rowDim] : 1;
    Value weight = spread.getInput();
    int64_t bytes = elementBytes(weight.getType());
    // Narrow elements are widened as they are read.
    int64_t lanes = vectorBytes /
                    std::max<int64_t>(
                        elementBytes(stage.getYielded().front().getType()), 4);
    // Other products may add to their result in place, which two could not.
    bool maySplit = isReused(weight, stage);
    int64_t vectors = llvm::divideCeilSigned(columns, lanes);
    int64_t width =
        lanes * chooseRegisterTile(tileRows, vectors, vectorRegisters,
                                   !maySplit && columns % lanes == 0)
                    .vectors;
    if (maySplit && columns > 2 * width && columns % width != 0) {
      // A last vector by itself would wait on its own latency.
      int64_t rest = columns % width + (columns % width <= lanes ? width : 0);
      return packInTwo(stage, spread, columns - rest, width);
    }
    bool hasPanels = columns > width && columns % width == 0;

    // A copy must be repaid. Rows this far apart crowd a few sets of the cache.
    constexpr int64_t kManyRows = 64, kFewRows = 8, kLongRowBytes = 1024;
    bool isWorthwhile = hasScatteredRows(weight)
                            ? isReused(weight, stage) || rows >= kFewRows
                            : (isReused(weight, stage) && columns >= lanes) ||
                                  (hasPanels && rows >= kManyRows &&
                                   columns * bytes >= kLongRowBytes);
    if (!isWorthwhile)
      return;

    if (hasPanels)
      return packInPanels(stage, width);
    TensorBuilder early(stage);
    early.setInsertionPointAfterValue(weight);
    auto dense = cast<BroadcastOp>(OpBuilder(stage).clone(*spread));
    dense.getInputMutable().set(materialize(early, weight));
    stage->setOperand(1, dense);
  }
};

} // namespace
} // namespace mlir::hop
