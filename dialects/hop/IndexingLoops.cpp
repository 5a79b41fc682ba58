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

static Value addToRow(TensorBuilder &b, Value input, Value index, Value row) {
  Value position = b.toIndex(index);
  // As unsigned, a negative position is out of range too.
  Value inRange = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, position,
                                        b.index(b.extent(input, 0)));
  auto add = [&] {
    Value sum = b.add(b.readRow(input, position, /*inBounds=*/true), row);
    return Values{b.writeRow(input, position, sum, /*inBounds=*/true)};
  };
  return b.cond(inRange, add, [&] { return Values{input}; }).getResult(0);
}

static Value buildScatter(TensorBuilder &b, Value input, Value indices,
                          Value updates, int64_t batchDims) {
  if (rankOf(indices) == 0)
    return addToRow(b, input, indices, updates);
  Values carried, scanned{indices, updates};
  (batchDims > 0 ? scanned : carried).push_back(input);
  auto step = [&](ValueRange carries, ValueRange slices) {
    return Values{buildScatter(b, batchDims > 0 ? slices[2] : carries[0],
                               slices[0], slices[1],
                               std::max<int64_t>(batchDims - 1, 0))};
  };
  return b.scan(carried, scanned, {}, /*reverse=*/false, step).getResult(0);
}

Value ScatterAddOp::decompose(TensorBuilder &b) {
  return buildScatter(b, getInput(), getIndices(), getUpdates(),
                      getBatchDims());
}

} // namespace mlir::hop
