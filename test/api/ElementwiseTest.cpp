//===- ElementwiseTest.cpp - Arithmetic, logic and functions --------------===//

#include "test/support/TargetTest.h"

#include <cmath>

namespace hop::test {

static Array flags(const std::vector<bool> &values) {
  return Array::of(values);
}

HOP_TARGET_SUITE(ElementwiseOps);

TEST_P(ElementwiseOps, FunctionsMatchTheStandardLibrary) {
  auto functions = [](In x) {
    return Tensors{sqrt(x),   rsqrt(x),   exp(x),     expm1(x),
                   log(x),    log1p(x),   sin(x),     cos(x),
                   tanh(x),   erf(x),     sigmoid(x), softplus(x),
                   pow(x, 3), pow(x, -2), pow(2, x),  logaddexp(x, 1)};
  };
  double x = 0.7;
  Arrays want;
  for (double value :
       {std::sqrt(x), 1 / std::sqrt(x), std::exp(x), std::expm1(x), std::log(x),
        std::log1p(x), std::sin(x), std::cos(x), std::tanh(x), std::erf(x),
        1 / (1 + std::exp(-x)), std::log(1 + std::exp(x)), x * x * x,
        1 / (x * x), std::exp2(x), std::log(std::exp(x) + std::exp(1))})
    want.push_back(real(value));
  EXPECT_THAT(evaluate(functions, real(x)), areClose(want));
  checkGradients(functions, reals({0.3, 1.9}));
}

TEST_P(ElementwiseOps, PiecewiseFunctionsPropagateNan) {
  auto functions = [](In x) {
    return Tensors{abs(x),   sign(x), floor(x),      ceil(x),
                   round(x), relu(x), clip(x, -1, 2)};
  };
  EXPECT_THAT(evaluate(functions, reals({-1.5, 0, 2.5, NAN})),
              areClose({reals({1.5, 0, 2.5, NAN}), reals({-1, 0, 1, NAN}),
                        reals({-2, 0, 2, NAN}), reals({-1, 0, 3, NAN}),
                        reals({-2, 0, 2, NAN}), reals({0, 0, 2.5, NAN}),
                        reals({-1, 0, 2, NAN})}));
  checkGradients(functions, reals({-1.3, 0.4, 2.2}));
}

TEST_P(ElementwiseOps, IntegersDivideAsInPython) {
  auto divide = [](In a, In b) {
    return Tensors{floorDivide(a, b), a % b, abs(a), pow(a, 5), pow(2, abs(b))};
  };
  EXPECT_THAT(
      evaluate(divide, integers({7, -7, 7, -7, 6, 5}),
               integers({2, 2, -2, -2, -3, 0})),
      areClose({integers({3, -4, -4, 3, -2, -1}),
                integers({1, 1, -1, -1, 0, 5}), integers({7, 7, 7, 7, 6, 5}),
                integers({16807, -16807, 16807, -16807, 7776, 3125}),
                integers({4, 4, 4, 4, 8, 1})}));
  EXPECT_THAT(evaluate(std::divides(), integer(7), integer(2)),
              areClose({real(3.5)}));
}

TEST_P(ElementwiseOps, FloatsDivideAsInPython) {
  auto divide = [](In a, In b) { return Tensors{floorDivide(a, b), a % b}; };
  EXPECT_THAT(evaluate(divide, reals({7.5, -7.5, 7.5, 1, 1, -1}),
                       reals({2, 2, -2, 0.1, 0, INFINITY})),
              areClose({reals({3, -4, -4, 9, INFINITY, -1}),
                        reals({1.5, 0.5, -0.5, 0.1, NAN, INFINITY})}));
  checkGradients(divide, reals({7.5, -7.5}), reals({2, 2.2}));
}

TEST_P(ElementwiseOps, ComparisonsWithNanAreFalse) {
  auto compare = [](In x) {
    return Tensors{x == 1, x != 1,   x < 1,    x <= 1,      x > 1,
                   x >= 1, isnan(x), isinf(x), isfinite(x), !x};
  };
  constexpr bool t = true, f = false;
  EXPECT_THAT(
      evaluate(compare, reals({0, 1, INFINITY, NAN})),
      areClose({flags({f, t, f, f}), flags({t, f, t, t}), flags({t, f, f, f}),
                flags({t, t, f, f}), flags({f, f, t, f}), flags({f, t, t, f}),
                flags({f, f, f, t}), flags({f, f, t, f}), flags({t, t, f, f}),
                flags({t, f, f, f})}));
}

TEST_P(ElementwiseOps, LogicWorksOnBoolsAndBits) {
  auto logic = [](In a, In b, In i) {
    return Tensors{a & b, a | b, a ^ b, ~a, a + b, a * b, a < b, ~i, i & 6};
  };
  constexpr bool t = true, f = false;
  EXPECT_THAT(evaluate(logic, flags({f, t, t}), flags({t, f, t}), integer(5)),
              areClose({flags({f, f, t}), flags({t, t, t}), flags({t, t, f}),
                        flags({t, f, f}), flags({t, t, t}), flags({f, f, t}),
                        flags({t, f, f}), integer(-6), integer(4)}));
}

TEST_P(ElementwiseOps, ConvertsBetweenAllTypesAsArraysDo) {
  const DType dtypes[] = {DType::Bool, DType::I32, DType::I64, DType::F32,
                          DType::F64};
  for (DType from : dtypes) {
    Array values = reals({0, -2.7, 1e12, NAN}).astype(from);
    Arrays want;
    auto convert = [&](In x) {
      Tensors results;
      for (DType to : dtypes) {
        results.push_back(astype(x, to));
        results.push_back(astype(constant(values), to));
        want.insert(want.end(), 2, values.astype(to));
      }
      return results;
    };
    Arrays got = evaluate(convert, values);
    EXPECT_THAT(got, areClose(want)) << from;
  }
}

TEST_P(ElementwiseOps, SoftplusIsStable) {
  auto total = [](In x) { return std::pair{sum(softplus(x)), softplus(x)}; };
  EXPECT_THAT(
      evaluateGrad(total, {0}, reals({-INFINITY, -1000, 0, 1000, INFINITY})),
      areClose({real(INFINITY), reals({0, 0, std::log(2), 1000, INFINITY}),
                reals({0, 0, 0.5, 1, 1})}));
  Function curvature = grad(grad(trace(softplus, f64())));
  EXPECT_THAT(run(curvature, {real(0)}), areClose({real(0.25)}));
}

TEST_P(ElementwiseOps, LogaddexpIsRightAtInfinities) {
  constexpr double inf = INFINITY;
  Function function = trace(logaddexp, f64({dynamic}), f64({dynamic}));
  EXPECT_THAT(
      run(valueAndGradOfSum(function, {0, 1}),
          {reals({-inf, -inf, 1000, inf, 5}), reals({-inf, 3, 1000, 1, -inf})}),
      areClose({reals({-inf, 3, 1000 + std::log(2), inf, 5}),
                reals({0, 0, 0.5, 1, 1}), reals({0, 1, 0.5, 0, 0})}));
  EXPECT_THAT(run(function, {reals({inf, NAN, inf}), reals({inf, inf, NAN})}),
              areClose({reals({inf, NAN, NAN})}));
}

TEST(ElementwiseOpsTest, RefusesWhatHasNoMeaning) {
  EXPECT_THAT(tracing(std::minus(), boolean(), boolean()), failsWith("use ^"));
  EXPECT_THAT(tracing(std::negate(), boolean()), failsWith("use !"));
  EXPECT_THAT(tracing(std::bit_and(), f32(), boolean()),
              failsWith("tensor<f32> and tensor<i1>"));
  EXPECT_THAT(tracing(std::bit_not(), f32()), failsWith("bools or integers"));
  EXPECT_THAT(tracing([](In i) { return pow(i, -1); }, i32()),
              failsWith("negative power"));
}

} // namespace hop::test
