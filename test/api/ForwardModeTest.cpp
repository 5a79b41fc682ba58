//===- ForwardModeTest.cpp - jvp, jacfwd, hessian and customJvp -----------===//

#include "test/support/TargetTest.h"

#include <cmath>

namespace hop::test {
namespace {

using testing::HasSubstr;
using testing::Not;

HOP_TARGET_SUITE(ForwardMode);

/// x to the first power that reaches `limit`, and that power.
auto powerUpTo(In x, In limit) {
  return whileLoop(
      std::pair{x, asTensor(1)},
      [&](const auto &state) { return state.first < limit; },
      [&](const auto &state) {
        return std::pair{state.first * x, state.second + 1};
      });
}

TEST_P(ForwardMode, AWhileLoopNeedsNoTape) {
  Function both = jvp(trace(powerUpTo, f64(), f64()));
  EXPECT_THAT(both.str(), Not(HasSubstr("tape")));
  EXPECT_THAT(run(both, {real(2), real(20), real(0.5)}),
              areClose({real(32), integer(5), real(40)}));
}

TEST_P(ForwardMode, AJacobianHasABlockForEachResultAndArgument) {
  auto f = [](In a, In xs, In v) {
    auto step = [&](In h, In x) { return std::pair{a * h + x, none}; };
    return std::pair{scan(v, xs, step).first, sum(v * v)};
  };
  Function jacobian = jacfwd(trace(f, f64(), f64({dynamic}), f64({2})), {2, 0});
  EXPECT_THAT(run(jacobian, {real(3), reals({1, 1}), reals({1, 2})}),
              areClose({reals({9, 0, 0, 9}, {2, 2}), reals({7, 13}),
                        reals({2, 4}), real(0)}));
}

TEST_P(ForwardMode, AHessianGoesThroughAWhileLoop) {
  auto f = [](In x, In limit) { return powerUpTo(x, limit).first; };
  // The twentieth power needs more than the first tape.
  EXPECT_THAT(run(hessian(trace(f, f64(), f64())), {real(2), real(1e6)}),
              areClose({real(20 * 19 * std::pow(2.0, 18))}));
}

TEST_P(ForwardMode, ACustomRuleServesBothModesAtEveryOrder) {
  // As written, its derivative is 0.
  auto f = [](In x) {
    return customJvp(
        x, [](In v) { return exp(2 * stopGradient(v)); },
        [](In, In y, In dx) { return 2 * y * dx; });
  };
  Function third = grad(jacfwd(grad(trace(f, f64()))));
  EXPECT_THAT(run(third, {real(0.5)}), areClose({real(8 * std::exp(1.0))}));
}

TEST_P(ForwardMode, AConstantInputAddsNoTermToACustomRule) {
  auto f = [](In x, In y) {
    return customJvp(
        std::pair{x, y}, [](const auto &v) { return v.first + sqrt(v.second); },
        [](const auto &v, In, const auto &d) {
          return d.first + d.second / (2 * sqrt(v.second));
        });
  };
  Function function = trace(f, f64(), f64());
  for (const Function &slope : {jacfwd(function), grad(function)})
    EXPECT_THAT(run(slope, {real(1), real(0)}), areClose({real(1)}));
}

TEST(ForwardModeTest, RefusesWhatItCannotDo) {
  auto withVjp = [](In x) {
    return customVjp(
        x, [](In v) { return std::pair{v, none}; },
        [](auto, In dy) { return dy; });
  };
  EXPECT_THAT([&] { jvp(trace(withVjp, f32())); },
              failsWith("ForwardModeTest.cpp", "reverse mode alone"));
  auto squared = [](In x) {
    return customJvp(
        x, [](In v) { return v; }, [](In, In, In dx) { return dx * dx; });
  };
  EXPECT_THAT([&] { grad(trace(squared, f32())); }, failsWith("not linear"));
  Function twice = trace([](In x) { return 2 * x; }, f32({dynamic}));
  EXPECT_THAT([&] { jacfwd(twice); }, failsWith("needs its size"));
  EXPECT_THAT([&] { vmap(twice, {.sharedResults = {0}}); },
              failsWith("depends on a mapped argument"));
}

} // namespace
} // namespace hop::test
