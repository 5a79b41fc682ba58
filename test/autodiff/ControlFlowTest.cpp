//===- ControlFlowTest.cpp - Gradients of loops and branches --------------===//

#include "test/autodiff/Recurrences.h"

#include <cmath>

namespace hop::test {
namespace {

using T = const Tensor &;

HOP_TARGET_SUITE(LoopGradients);

TEST_P(LoopGradients, MatchFiniteDifferences) {
  for (const std::string &name : recurrenceNames()) {
    SCOPED_TRACE(name);
    checkGradients(traceRecurrence(name), recurrenceArguments(5));
  }
}

TEST_P(LoopGradients, HaveGradients) {
  for (const std::string &name : recurrenceNames()) {
    SCOPED_TRACE(name);
    checkGradients(valueAndGradOfSum(traceRecurrence(name), {0, 1, 2}),
                   recurrenceArguments(3));
  }
}

TEST_P(LoopGradients, HoldForShortSequences) {
  for (const char *name : {"SigmoidCell", "ScanInScan", "WhileInScan"}) {
    SCOPED_TRACE(name);
    for (int64_t length : {0, 1})
      checkGradients(traceRecurrence(name), recurrenceArguments(length));
  }
}

TEST_P(LoopGradients, InInitAlone) {
  checkGradients(traceRecurrence("SigmoidCell"), recurrenceArguments(4), {1});
}

TEST_P(LoopGradients, ThirdDerivativeOfAWhileLoop) {
  // With these arguments the loop gives x^3.
  Function third = grad(grad(grad(loadProgram("while_power"))));
  EXPECT_THAT(run(third, {real(3), real(1), real(20)}), areClose({real(6)}));
}

TEST_P(LoopGradients, TapesGrowToAnyNumberOfTrips) {
  Executable power = compile(grad(loadProgram("while_power"), {0, 1}));
  EXPECT_THAT(run(power, {real(3), real(50), real(20)}),
              areClose({real(0), real(1)}));
  double x = 1.0001, trips = std::ceil(std::log(2.0) / std::log(x));
  EXPECT_THAT(run(power, {real(x), real(1), real(2)}),
              areClose({real(trips * std::pow(x, trips - 1)),
                        real(std::pow(x, trips))}));
  EXPECT_GE(power.tapeCapacity(), trips);
}

TEST_P(LoopGradients, KeepTheTripLimit) {
  Executable power = compile(grad(trace(
      [](T x) {
        return whileLoop(
            x, [](T v) { return v < 20; }, [&](T v) { return v * x; },
            {.maxTrips = 2});
      },
      f64({}))));
  EXPECT_THAT(run(power, {real(3)}), areClose({real(27)}));
  EXPECT_THROW(power.call({real(2)}), Error);
}

TEST_P(LoopGradients, BranchNotTakenAddsNothingAtAnyOrder) {
  Function f = trace(
      [](T w, T xs) {
        auto step = [&](T total, T x) {
          Tensor next = cond(
              x > 0, [&] { return total + x * sqrt(w); },
              [&] { return total + w * w; });
          return std::pair{next, none};
        };
        return scan(zerosLike(w), xs, step).first;
      },
      f64({}), f64({dynamic}));
  EXPECT_THAT(run(valueAndGrad(grad(f)), {real(-3), reals({-1, std::nan("")})}),
              areClose({real(-12), real(4)}));
}

TEST_P(LoopGradients, CarryThatOnlySteersAddsNothing) {
  // The last change is 0, where the square root has no derivative.
  Function f = trace(
      [](T x) {
        auto step = [](const auto &s) {
          Tensor next = minimum(2 * s.first, 8), change = next - s.first;
          return std::pair{next, sqrt(change * change)};
        };
        auto isMoving = [](const auto &s) { return s.second > 0; };
        return x * whileLoop(std::pair{x, x}, isMoving, step).first;
      },
      f64({}));
  EXPECT_THAT(run(grad(f), {real(3)}), areClose({real(8)}));
}

} // namespace
} // namespace hop::test
