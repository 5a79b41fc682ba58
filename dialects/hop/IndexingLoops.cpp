//===- IndexingLoops.cpp - Gathers and scatters as loops over rows --------===//
//
//   %r = hop.gather %table[%indices]
//
// becomes
//
//   %r = hop.scan over(%i = %indices) {
//     %start = <%i, clamped, as an index>
//     hop.yield <hop.dynamic_slice %table[%start] in_bounds>
//   }
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/Loops.h"
#include "dialects/hop/TensorBuilder.h"

namespace mlir::hop {

using Values = TensorBuilder::Values;

static Value buildGather(TensorBuilder &b, Value input, Value indices,
                         int64_t batchDims, bool inBounds) {
  if (rankOf(indices) == 0)
    return b.readRow(input, indices, inBounds);
  Values scanned{indices};
  if (batchDims > 0)
    scanned.push_back(input);
  auto step = [&](ValueRange, ValueRange slices) {
    return Values{buildGather(b, batchDims > 0 ? slices[1] : input, slices[0],
                              std::max<int64_t>(batchDims - 1, 0), inBounds)};
  };
  return b.scan({}, scanned, {}, /*reverse=*/false, step).getResult(0);
}

Value GatherOp::decompose(TensorBuilder &b) {
  Value input = getInput(), indices = getIndices();
  int64_t batchDims = getBatchDims(), rows = shapeOf(input)[batchDims];
  // Clamping takes half the time of reading a single number. The stage that
  // computes the indices can do it for a whole vector at once.
  Operation *producer = indices.getDefiningOp();
  bool clampsFirst = producer && isElementwise(producer) &&
                     producer->getBlock() == (*this)->getBlock() &&
                     rankOf(indices) > 0 && rankOf(input) == batchDims + 1 &&
                     rows > 0 && rows <= INT32_MAX;
  if (clampsFirst) {
    Value last = b.fullLike(indices, static_cast<double>(rows - 1));
    indices =
        b.combine(ReduceKind::Max, b.combine(ReduceKind::Min, indices, last),
                  b.zerosLike(indices));
  }
  return buildGather(b, input, indices, batchDims, clampsFirst);
}

/// `places` are positions along the leading axes of `input`, of which only the
/// last may be out of range.
static Value addToRow(TensorBuilder &b, Value input, ValueRange places,
                      Value row) {
  Values starts = llvm::map_to_vector(
      places, [&](Value place) { return b.toIndex(place); });
  auto dims = llvm::to_vector(llvm::seq(std::ssize(starts)));
  // As unsigned, a negative position is out of range too.
  Value inRange =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ult, starts.back(),
                            b.index(b.extent(input, dims.back())));
  auto add = [&] {
    Value old = b.dynamicSlice(input, starts, dims,
                               MixedShape(dims.size(), b.getIndexAttr(1)),
                               /*inBounds=*/true);
    for (int64_t dim : llvm::reverse(dims))
      old = b.dropUnitDim(old, dim);
    Value sum = b.add(old, row);
    for (int64_t dim : dims)
      sum = b.insertUnitDim(sum, dim);
    return Values{
        b.dynamicUpdateSlice(input, starts, sum, dims, /*inBounds=*/true)};
  };
  return b.cond(inRange, add, [&] { return Values{input}; }).getResult(0);
}

/// Carries all of `input`. `outer` are positions along its leading batch axes.
static Value scatterInPlace(TensorBuilder &b, Value input, Values outer,
                            Value indices, Value updates, int64_t batchDims) {
  if (rankOf(indices) == 0) {
    outer.push_back(indices);
    return addToRow(b, input, outer, updates);
  }
  Values scanned{indices, updates};
  if (std::ssize(outer) < batchDims)
    scanned.push_back(b.iota(b.extent(indices, 0), b.getI64Type()));
  auto step = [&](ValueRange carries, ValueRange slices) {
    Values inner = outer;
    llvm::append_range(inner, slices.drop_front(2));
    return Values{
        scatterInPlace(b, carries[0], inner, slices[0], slices[1], batchDims)};
  };
  return b.scan(input, scanned, {}, /*reverse=*/false, step).getResult(0);
}

/// Stacks the members of the batch, which stay independent.
static Value scatterEach(TensorBuilder &b, Value input, Value indices,
                         Value updates, int64_t batchDims) {
  if (batchDims == 0)
    return scatterInPlace(b, input, {}, indices, updates, 0);
  auto step = [&](ValueRange, ValueRange slices) {
    return Values{
        scatterEach(b, slices[2], slices[0], slices[1], batchDims - 1)};
  };
  return b.scan({}, {indices, updates, input}, {}, /*reverse=*/false, step)
      .getResult(0);
}

/// Whether `tensor` is a loop's carry, perhaps after updates in this step.
static bool isCarried(Value tensor) {
  while (Operation *op = tensor.getDefiningOp()) {
    if (isa<ReshapeOp, TransposeOp, ScatterAddOp, DynamicUpdateSliceOp>(op))
      tensor = op->getOperand(0);
    else if (std::optional<Loop> loop = Loop::match(op);
             loop &&
             cast<OpResult>(tensor).getResultNumber() < loop->getNumCarries())
      tensor = loop->getInit(cast<OpResult>(tensor).getResultNumber());
    else
      return false;
  }
  std::optional<Loop> loop =
      Loop::match(tensor.getParentBlock()->getParentOp());
  return loop &&
         cast<BlockArgument>(tensor).getArgNumber() < loop->getNumCarries();
}

Value ScatterAddOp::decompose(TensorBuilder &b) {
  // Stacking copies the whole batch, which a loop must not do at every step.
  return isCarried(getInput()) ? scatterInPlace(b, getInput(), {}, getIndices(),
                                                getUpdates(), getBatchDims())
                               : scatterEach(b, getInput(), getIndices(),
                                             getUpdates(), getBatchDims());
}

} // namespace mlir::hop
