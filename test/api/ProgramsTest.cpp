//===- ProgramsTest.cpp - The files in test/programs ----------------------===//

#include "test/support/TargetTest.h"

#include <gtest/gtest-spi.h>

namespace hop::test {

HOP_TARGET_SUITE(Programs);

TEST_P(Programs, TanhRnn) {
  Function rnn = loadProgram("tanh_rnn");
  checkGradients(rnn, randomArrays(rnn.argumentTypes(), 5));
}

TEST_P(Programs, ScanInCond) {
  Function function = loadProgram("scan_in_cond");
  for (bool forward : {true, false}) {
    for (int64_t length : {0, 1, 5}) {
      Arrays arguments = randomArrays(function.argumentTypes(), length);
      arguments[0] = flag(forward);
      checkGradients(function, arguments);
    }
  }
}

TEST_P(Programs, WhilePower) {
  Executable power = compile(valueAndGrad(loadProgram("while_power"), {0, 1}));
  EXPECT_THAT(run(power, {real(3), real(1), real(20)}),
              areClose({real(27), real(27), real(27)}));
  EXPECT_THAT(run(power, {real(3), real(50), real(20)}),
              areClose({real(50), real(0), real(1)}));
}

TEST_P(Programs, FiniteDifferencesCatchAWrongGradient) {
  static const char *const kHidesAFactor = R"(
    func.func @main(%x: tensor<f64>) -> tensor<f64> {
      %hidden = hop.stop_gradient %x : tensor<f64>
      %square = arith.mulf %x, %hidden : tensor<f64>
      return %square : tensor<f64>
    })";
  EXPECT_FATAL_FAILURE(checkGradients(parse(kHidesAFactor), {real(3)}),
                       "the gradient in element 0 of argument 0");
}

TEST(GradTest, RefusesWhatHasNoGradient) {
  Function rnn = loadProgram("tanh_rnn"), loss = loadProgram("scan_in_cond");
  EXPECT_THAT([&] { grad(rnn); }, failsWith("ProgramsTest.cpp:", "tensor<f32>",
                                            "tensor<?x4x8xf32>", "sum it"));
  EXPECT_THAT([&] { grad(loss, {0}); }, failsWith("argument 0", "tensor<i1>"));
  EXPECT_THAT([&] { grad(loss, {3}); }, failsWith("takes 3 arguments"));
  EXPECT_THAT([&] { grad(loss, {1, 1}); }, failsWith("twice"));
  EXPECT_THAT([&] { vjp(loss, {}); }, failsWith("at least one"));
}

} // namespace hop::test
