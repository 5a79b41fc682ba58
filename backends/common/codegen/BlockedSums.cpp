//===- BlockedSums.cpp - Long float sums that do not drift ----------------===//

#include "backends/common/codegen/BlockedSums.h"
#include "dialects/hop/TensorBuilder.h"

namespace mlir::hop {

using Values = BlockedSums::Values;

/// NumPy adds this many terms in a row, and a BLAS this many products.
constexpr int64_t kTermsPerBlock = 16, kProductsPerBlock = 256;

BlockedSums::BlockedSums(CodeBuilder &b, const LoopNest &nest, ValueRange sums,
                         ArrayRef<std::optional<int64_t>> trips,
                         int64_t termsPerTrip)
    : b(b), totals(sums.size()) {
  int64_t block = nest.isMatrixProduct ? kProductsPerBlock : kTermsPerBlock;
  size_t level = trips.size();
  int64_t terms = std::max<int64_t>(termsPerTrip, 1);
  for (;
       level > 0 && trips[level - 1] && *trips[level - 1] <= 2 * block / terms;
       --level)
    terms *= std::max<int64_t>(*trips[level - 1], 1);
  if (level == 0)
    return;

  tripsPerBlock = std::max<int64_t>(block / terms, 1);
  for (auto [number, sum, total] : llvm::enumerate(sums, totals)) {
    if (!nest.body.isFloatSum(number % nest.getNumReductions()))
      continue;
    blockedLevel = level - 1;
    total = b.allocateOnStack(sum.getType(), 1);
    b.store(arith::ConstantOp::create(b, b.getZeroAttr(sum.getType())), total);
  }
  if (blockedLevel && nest.isMatrixProduct && !trips[*blockedLevel]) {
    pending = b.allocateOnStack(b.getI64Type(), 1);
    b.store(b.i64(0), pending);
  }
}

Values BlockedSums::flushIfDue(ValueRange sums, Value trips) {
  if (!pending)
    return flush(sums);
  Value count = b.add(b.load(b.getI64Type(), pending), trips);
  b.store(count, pending);
  Value isDue =
      b.compare(arith::CmpIPredicate::sge, count, b.i64(tripsPerBlock));
  return b.computeIf(isDue, sums, [&] {
    b.store(b.i64(0), pending);
    return flush(sums);
  });
}

Values BlockedSums::flush(ValueRange sums) {
  Values rests(sums);
  for (auto [rest, total] : llvm::zip(rests, totals)) {
    if (!total)
      continue;
    Value next;
    std::tie(next, rest) = TensorBuilder(b.getLoc(), b)
                               .flushSum(b.load(rest.getType(), total), rest);
    b.store(next, total);
  }
  return rests;
}

Values BlockedSums::forRange(size_t level, Value begin, Value end, int64_t step,
                             ValueRange sums,
                             function_ref<Values(Value, ValueRange)> body) {
  if (level != blockedLevel)
    return b.forRange(begin, end, b.i64(step), sums, body);
  Value blockSize = b.i64(step * tripsPerBlock);
  std::optional<int64_t> length = getConstantIntValue(b.sub(end, begin));
  bool isEven = length && *length % (step * tripsPerBlock) == 0;
  return b.forRange(
      begin, end, blockSize, sums, [&](Value first, ValueRange sums) {
        Value last = b.add(first, blockSize);
        if (!isEven)
          last = arith::MinSIOp::create(b, last, end);
        Values next = b.forRange(first, last, b.i64(step), sums, body);
        return flushIfDue(next, b.createOrFold<arith::DivSIOp>(
                                    b.sub(last, first), b.i64(step)));
      });
}

Values BlockedSums::afterRemainder(size_t level, ValueRange sums) {
  // What is left over may all go to one sum.
  constexpr int64_t kTripsOfARemainder = 4;
  return level == blockedLevel && level > 0
             ? flushIfDue(sums, b.i64(kTripsOfARemainder))
             : Values(sums);
}

Values BlockedSums::afterTrip(int64_t trip, ValueRange sums) {
  return blockedLevel && (trip + 1) % tripsPerBlock == 0 ? flush(sums)
                                                         : Values(sums);
}

Values BlockedSums::finish(ValueRange sums) {
  Values wholes(sums);
  for (auto [whole, total] : llvm::zip(wholes, totals)) {
    if (total)
      whole = arith::AddFOp::create(b, b.load(whole.getType(), total), whole);
  }
  return wholes;
}

} // namespace mlir::hop
