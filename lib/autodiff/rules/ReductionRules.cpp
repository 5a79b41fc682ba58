//===- ReductionRules.cpp - Derivatives of reductions ---------------------===//

#include "dialects/hop/Formula.h"
#include "lib/autodiff/DifferentiableOp.h"

namespace mlir::hop {

/// For each element, the product of the others along `dim`. Dividing the whole
/// product by the element would fail at a zero, so this multiplies what comes
/// before it by what comes after.
static Value productOfOthers(TensorBuilder &b, Value input, int64_t dim) {
  Value rows = b.moveDim(input, dim, 0);
  Value ones =
      b.full(ArrayRef(b.shape(rows)).drop_front(), elementTypeOf(input), 1);
  auto runningProduct = [&](bool reverse) {
    ScanOp scan = b.scan(
        ones, rows, nullptr, reverse, [&](ValueRange product, ValueRange row) {
          return TensorBuilder::Values{b.mul(product[0], row[0]), product[0]};
        });
    return scan.getYs().front();
  };
  Value before = runningProduct(false), after = runningProduct(true);
  return b.moveDim(b.mul(before, after), 0, dim);
}

/// Takes a product over several dimensions as one over each, the last first.
static Value productCotangent(TensorBuilder &b, Value g, Value input,
                              ArrayRef<int64_t> dims) {
  if (dims.empty())
    return g;
  int64_t dim = dims.back();
  if (dims.size() > 1)
    g = productCotangent(b, g, b.reduce(ReduceKind::Prod, input, dim),
                         dims.drop_back());
  Value others = productOfOthers(b, input, dim);
  return b.mul(b.unreduce(g, input, dim), others);
}

/// Which elements are the max or the min, and how many tie for it. They share
/// its derivative equally.
static std::pair<Value, Value> findWinners(TensorBuilder &b, ReduceOp op) {
  Formula x{&b, op.getInput()};
  ArrayRef<int64_t> dims = op.getDims();
  Value wins = x.compare(arith::CmpFPredicate::UEQ, b.unreduce(op, x, dims));
  return {wins, b.sum(x.with(1.0).onlyIf(wins), dims)};
}

static Value extremumCotangent(Formula g, ReduceOp op) {
  TensorBuilder &b = *g.builder;
  auto [wins, count] = findWinners(b, op);
  return g.with(b.unreduce(g / count, op.getInput(), op.getDims()))
      .onlyIf(wins);
}

static void pullBackReduce(ReduceOp op, ReverseSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  Value g = sweep.take(op.getResult()), input = op.getInput();
  switch (op.getKind()) {
  case ReduceKind::Sum:
    return sweep.add(input, b.unreduce(g, input, op.getDims()));
  case ReduceKind::Prod:
    return sweep.add(input, productCotangent(b, g, input, op.getDims()));
  case ReduceKind::Max:
  case ReduceKind::Min:
    return sweep.add(input, extremumCotangent({&b, g}, op));
  }
}

static Value pushForwardReduce(ReduceOp op, ForwardSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  Formula t{&b, sweep.getTangent(op.getInput())};
  ArrayRef<int64_t> dims = op.getDims();
  if (op.getKind() == ReduceKind::Sum)
    return applyToTangents(op, sweep);
  if (op.getKind() == ReduceKind::Prod)
    return b.sum(
        t * productCotangent(b, b.fullLike(op, 1), op.getInput(), dims), dims);
  auto [wins, count] = findWinners(b, op);
  // There is no winner among no elements.
  return t.with(b.sum(t.onlyIf(wins), dims)) /
         t.with(count).apply<arith::MaximumFOp>(1.0);
}

void attachReductionRules(MLIRContext &context) {
  attachRule<ReduceOp, pullBackReduce, pushForwardReduce>(context);
}

} // namespace mlir::hop
