//===- IntegerCarriesTest.cpp - Counters in loops -------------------------===//

#include "test/cases/Cases.h"

namespace hop::test {

HOP_TARGET_SUITE(IntegerCarries);

// A plain integer may start a carry.
// https://github.com/pytorch/pytorch/issues/166525
TEST_P(IntegerCarries, PlainIntegerAsCarry) {
  auto program = [](In v, In d, In n) {
    return whileLoop(
        std::pair{0, v}, [&](const Pair &s) { return s.first < n; },
        [&](const Pair &s) { return Pair{s.first + 1, s.second + d}; });
  };
  EXPECT_THAT(evaluate(program, reals({0, 0}), reals({1, 2}), integer(4)),
              areClose({integer(4), reals({4, 8})}));
}

// An integer carry takes no gradient and blocks none.
// https://github.com/jax-ml/jax/issues/22045
TEST_P(IntegerCarries, IntegerCarryUnderAutodiff) {
  auto loss = [](In v0, In k0) {
    auto step = [](const Pair &carry, None) {
      auto [k, v] = carry;
      return std::pair{Pair{k + 1, v}, k * v};
    };
    return sum(scan(Pair{k0, v0}, none, step, {.length = 3}).second);
  };
  EXPECT_THAT(evaluateGrad(loss, {0}, real(2), integer(1)),
              areClose({real(12), real(6)}));
}

// Integer floor division rounds down, in a loop too.
// https://github.com/jax-ml/jax/issues/9604
TEST_P(IntegerCarries, FloorDivisionTruncatesInALoop) {
  auto program = [](In xs) {
    return scan(xs[0], xs[Slice{1}], [](In c, In x) {
      return Pair{floorDivide(c, x), floorDivide(c, x)};
    });
  };
  EXPECT_THAT(evaluate(program, integers({9, 4, -5})),
              areClose({integer(-1), integers({2, -1})}));
}

} // namespace hop::test
