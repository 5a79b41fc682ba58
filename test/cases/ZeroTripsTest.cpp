//===- ZeroTripsTest.cpp - Zero lengths and trip counts -------------------===//

#include "test/cases/Cases.h"

#include <numeric>

namespace hop::test {

HOP_TARGET_SUITE(ZeroTrips);

// An empty scan returns its init and empty outputs.
// https://github.com/jax-ml/jax/issues/994
TEST_P(ZeroTrips, ScanOverAnEmptySequence) {
  auto program = [](In w, In init, In xs) {
    return scan(init, xs, [&](In c, In x) { return Pair{w * c + x, c}; });
  };
  auto loss = [&](In w, In init, In xs) {
    return sum(program(w, init, xs).first);
  };
  Array w = real(3), init = reals({1, 2}), empty = reals({}, {0, 2});
  EXPECT_THAT(evaluate(program, w, init, empty), areClose({init, empty}));
  EXPECT_THAT(evaluateGrad(loss, {0, 1, 2}, w, init, empty),
              areClose({real(3), real(0), reals({1, 1}), empty}));
}

// A step need not divide the range.
// https://github.com/tensorflow/tensorflow/issues/123067
TEST_P(ZeroTrips, TripCountIsRoundedDown) {
  auto check = [](auto compare, int64_t start, int64_t stop, int64_t step,
                  int64_t want) {
    auto loop = [&](In first, const auto &limit, const auto &stride) {
      return whileLoop(
          first, [&](In i) { return compare(i, limit); },
          [&](In i) { return i + stride; });
    };
    EXPECT_THAT(evaluate(loop, integer(start), integer(stop), integer(step)),
                areClose({integer(want)}));
    // Constants invite a closed form.
    EXPECT_THAT(
        evaluate([&](In i) { return loop(i, stop, step); }, integer(start)),
        areClose({integer(want)}));
  };
  check(std::less(), 0, 2, 5, 5);
  check(std::less(), 0, 7, 3, 9);
  check(std::less_equal(), 4, 3, 2, 4);
}

// A carry may have no elements.
// https://github.com/iree-org/iree/issues/20166
TEST_P(ZeroTrips, ZeroSizedCarryHangs) {
  auto increment = [](In v) { return v + 1; };
  auto scanned = [&](In v) { return repeatScan(5, v, increment); };
  auto looped = [&](In v, In n) { return repeatWhile(n, v, increment); };
  Array empty = reals({}, {0, 3});
  EXPECT_THAT(evaluate(scanned, empty), areClose({empty}));
  EXPECT_THAT(evaluate(looped, empty, integer(5)), areClose({empty}));
}

// One compiled function serves every length.
// https://github.com/pytorch/pytorch/issues/115092
TEST_P(ZeroTrips, SequenceLengthIsFrozen) {
  auto program = [](In init, In xs) { return scan(init, xs, accumulate); };
  Executable count = compile(trace(program, f64(), f64({dynamic})));
  for (int length : {2, 0, 1, 1000, 2}) {
    std::vector<double> counts(length);
    std::iota(counts.begin(), counts.end(), 1);
    EXPECT_THAT(run(count, {real(0), reals(std::vector(length, 1.0))}),
                areClose({real(length), reals(counts)}));
  }
}

} // namespace hop::test
