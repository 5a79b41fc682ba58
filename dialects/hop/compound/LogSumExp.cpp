//===- LogSumExp.cpp - The rules of hop.logsumexp -------------------------===//

#include "dialects/hop/Batch.h"
#include "dialects/hop/Formula.h"
#include "dialects/hop/OpAxes.h"
#include <cmath>

namespace mlir::hop {

LogicalResult LogSumExpOp::verify() {
  return verifyReduction(*this, getDims());
}

OpFoldResult LogSumExpOp::fold(FoldAdaptor) {
  return getDims().empty() ? getInput() : Value();
}

void LogSumExpOp::describeAxes(AxisList &axes) {
  axes.reduce(getDims(), AxisRole::Reduced);
}

Value LogSumExpOp::batch(Batch &batch) {
  Value input = batch.lookup(getInput());
  SmallVector<int64_t> dims = Batch::shift(getDims());
  return create(batch.builder, reducedType(input, dims), input, dims);
}

Value LogSumExpOp::decompose(TensorBuilder &b) {
  Formula x{&b, getInput()};
  Formula largest = x.with(b.reduce(ReduceKind::Max, x, getDims()));
  // Shifting by an infinite maximum would make inf - inf.
  Formula shift = largest.onlyIf(math::IsFiniteOp::create(b, largest.value));
  Formula terms = (x - b.unreduce(shift, x, getDims())).apply<math::ExpOp>();
  return x.with(b.sum(terms, getDims())).apply<math::LogOp>() + shift.value;
}

/// The derivative of the result in each term.
static Formula getWeights(TensorBuilder &b, LogSumExpOp op) {
  Formula x{&b, op.getInput()}, total{&b, op.getResult()};
  // Where every term is -inf, shifting by the total would give NaN, not 0.
  Formula shift = total.unless(total.equals(-double(INFINITY)), 0.0);
  return (x - b.unreduce(shift, x, op.getDims())).apply<math::ExpOp>();
}

SmallVector<Value> LogSumExpOp::pullBack(TensorBuilder &b, Value cotangent) {
  Formula weights = getWeights(b, *this);
  return {weights * b.unreduce(cotangent, getInput(), getDims())};
}

Value LogSumExpOp::pushForward(TensorBuilder &b, ArrayRef<Value> tangents) {
  return b.sum(getWeights(b, *this) * tangents[0], getDims());
}

} // namespace mlir::hop
