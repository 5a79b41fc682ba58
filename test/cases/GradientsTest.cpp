//===- GradientsTest.cpp - Derivatives of loops and branches --------------===//

#include "test/cases/Cases.h"

#include <cmath>

namespace hop::test {

HOP_TARGET_SUITE(Gradients);

// A carry with a constant init can become active.
// https://github.com/pytorch/pytorch/issues/184528
TEST_P(Gradients, GradientMissesThePathThroughTheCarry) {
  auto loss = [](In w, In xs) {
    auto step = [&](In c, In x) { return std::pair{w * c + x, none}; };
    return scan(zeros({}, DType::F64), xs, step).first;
  };
  EXPECT_THAT(evaluateGrad(loss, {0}, real(2), reals({1, 1, 1})),
              areClose({real(7), real(5)}));
}

// An input whose own result is dropped still counts.
// https://github.com/pytorch/pytorch/issues/172568
TEST_P(Gradients, AssociativeScanWithAnUnusedResult) {
  // y[t] = a[t] * y[t - 1] + b[t]
  auto recurrence = [](In a, In b) {
    return associativeScan(Pair{a, b}, composeAffine).second;
  };
  auto loss = [&](In a, In b) { return sum(recurrence(a, b)); };
  Array a = reals({2, 3, 4}), b = reals({1, 1, 1});
  EXPECT_THAT(evaluate(recurrence, a, b), areClose({reals({1, 4, 17})}));
  EXPECT_THAT(evaluateGrad(loss, {0, 1}, a, b),
              areClose({real(22), reals({0, 5, 4}), reals({16, 5, 1})}));
}

// Recomputed steps see their own index and carry.
// https://github.com/EnzymeAD/Reactant.jl/issues/3119
TEST_P(Gradients, CheckpointReplaysTheWrongIndex) {
  for (int64_t every : {1, 2, 3, 5}) {
    auto polynomial = [&](In w, In d, In t0, In power0, In total0) {
      auto step = [&](const std::array<Tensor, 3> &carry, None) {
        auto [t, power, total] = carry;
        return std::pair{std::array{t + 1, power * w, total + d[t] * power * w},
                         none};
      };
      return scan(std::array{t0, power0, total0}, none, step,
                  {.length = 5, .checkpoint = every})
          .first[2];
    };
    auto at = [&](double w) {
      return evaluateGrad(polynomial, {0}, real(w), reals({1, 2, 3, 4, 5}),
                          integer(0), real(1), real(0));
    };
    EXPECT_THAT(at(1), areClose({real(15), real(55)})) << every;
    // Here every power differs.
    EXPECT_THAT(at(2), areClose({real(258), real(573)})) << every;
  }
}

// What the taken branch ignores has gradient zero.
// https://github.com/pytorch/pytorch/issues/141301
TEST_P(Gradients, OperandUsedByOneBranchOnly) {
  auto pick = [](In x0, In a0, In b0, In p) {
    return cond(
        p, [](In x, In a, In) { return a * x; },
        [](In x, In, In b) { return b * x; }, x0, a0, b0);
  };
  auto rectify = [](In x) {
    return cond(
        x > 0, [](In v) { return v; }, [](In) { return zeros({}, DType::F64); },
        x);
  };
  Array x = real(2), a = real(3), b = real(5);
  EXPECT_THAT(evaluateGrad(pick, {0, 1, 2}, x, a, b, flag(true)),
              areClose({real(6), real(3), real(2), real(0)}));
  EXPECT_THAT(evaluateGrad(pick, {0, 1, 2}, x, a, b, flag(false)),
              areClose({real(10), real(5), real(0), real(2)}));
  EXPECT_THAT(evaluateGrad(rectify, {0}, real(2)),
              areClose({real(2), real(1)}));
  EXPECT_THAT(evaluateGrad(rectify, {0}, real(-2)),
              areClose({real(0), real(0)}));
}

// A branch not taken adds nothing, not 0 * NaN.
// https://github.com/tensorflow/tensorflow/issues/6209
TEST_P(Gradients, NanLeaksFromTheBranchNotTaken) {
  auto loss = [](In w, In init, In xs, In valid) {
    auto step = [&](In total, const Pair &item) {
      auto add = [&](In s) { return s + w * item.first; };
      return std::pair{
          cond(item.second, add, [](In s) { return s; }, total), none};
    };
    return scan(init, Pair{xs, valid}, step).first;
  };
  EXPECT_THAT(evaluateGrad(loss, {0, 2}, real(3), real(0), reals({2, NAN, NAN}),
                           Array::of<bool>({true, false, false})),
              areClose({real(6), real(2), reals({3, 0, 0})}));
}

// A while loop has a gradient, with no bound on trips.
// https://github.com/jax-ml/jax/issues/2469
TEST_P(Gradients, ReverseModeThroughWhileLoop) {
  auto power = [](In x, In start) {
    return whileLoop(
        start, [](In v) { return v < 20; }, [&](In v) { return v * x; });
  };
  Executable step = compile(valueAndGrad(trace(power, f64(), f64()), {0, 1}));
  // Three trips, five, and none.
  EXPECT_THAT(run(step, {real(3), real(1)}),
              areClose({real(27), real(27), real(27)}));
  EXPECT_THAT(run(step, {real(2), real(1)}),
              areClose({real(32), real(80), real(32)}));
  EXPECT_THAT(run(step, {real(2), real(21)}),
              areClose({real(21), real(0), real(1)}));
}

// A step may read one row of a carry and write another.
// https://github.com/jax-ml/jax/issues/10197
TEST_P(Gradients, RowUpdateOfALargeCarry) {
  auto fill = [](In x, In steps) {
    auto step = [&](In rows, In t) {
      return std::pair{rows.at(t).set(rows[t - 1] + x), none};
    };
    return scan(zeros({1000}, DType::F64).at(0).set(x), steps, step).first;
  };
  auto last = [&](In x, In steps) { return fill(x, steps)[999]; };
  std::vector<int64_t> steps;
  std::vector<double> want{0.5};
  for (int64_t t = 1; t < 1000; ++t) {
    steps.push_back(t);
    want.push_back(0.5 * (t + 1));
  }
  EXPECT_THAT(evaluate(fill, real(0.5), integers(steps)),
              areClose({reals(want)}));
  EXPECT_THAT(evaluateGrad(last, {0}, real(0.5), integers(steps)),
              areClose({real(500), real(1000)}));
}

} // namespace hop::test
