//===- LinearAlgebraTest.cpp - Factoring small matrices -------------------===//

#include "test/support/TargetTest.h"

#include <cmath>

namespace hop::test {

HOP_TARGET_SUITE(LinearAlgebra);

TEST_P(LinearAlgebra, CholeskyGivesTheLowerFactor) {
  Array a = reals({4, 2, -2, 2, 10, 5, -2, 5, 21}, {3, 3});
  EXPECT_THAT(evaluate(cholesky, a),
              areClose({reals({2, 0, 0, 1, 3, 0, -1, 2, 4}, {3, 3})}));
  checkGradients(cholesky, a);
  EXPECT_THAT(evaluate(cholesky, reals({9, -1}, {2, 1, 1})),
              areClose({reals({3, NAN}, {2, 1, 1})}));
}

TEST_P(LinearAlgebra, SolvePivots) {
  // Without pivoting, the first step divides by 0.
  Array a = reals({0, 2, 1, 1e-20, 1, 1, 3, 0, 1}, {3, 3}),
        b = reals({7, 5, 6});
  EXPECT_THAT(evaluate(solve, a, b), areClose({reals({1, 2, 3})}));
  checkGradients(solve, a, b);
}

TEST_P(LinearAlgebra, SolveBroadcastsOverBatches) {
  auto roundTrip = [](In a, In b) { return matmul(a, solve(a, b)) - b; };
  Function function = trace(roundTrip, f64({dynamic, 4, 4}), f64({4, 2}));
  EXPECT_THAT(run(function, randomArrays(function.argumentTypes(), 3)),
              areClose({Array::zeros(f64({3, 4, 2}))}));
}

TEST_P(LinearAlgebra, SlogdetCountsExchangesOfRows) {
  Array batch =
      reals({2, 0, 0, 3, 0, 2, 3, 0, 1, 2, -4, 0, 0, 1, 0, 2}, {4, 2, 2});
  EXPECT_THAT(
      evaluate(slogdet, batch),
      areClose({reals({1, -1, 1, 0}),
                reals({std::log(6), std::log(6), std::log(8), -INFINITY})}));
  checkGradients(slogdet, randomArray(f64({3, 3}), 1));
}

TEST_P(LinearAlgebra, TakesEmptyMatrices) {
  auto factor = [](In a, In b) {
    return std::tuple{cholesky(a), solve(a, b), slogdet(a)};
  };
  Array empty = reals({}, {0, 0});
  EXPECT_THAT(evaluate(factor, empty, reals({})),
              areClose({empty, reals({}), real(1), real(0)}));
}

TEST(LinearAlgebraTest, RefusesMatricesThatDoNotFit) {
  EXPECT_THAT(tracing(cholesky, f32({2, 3})), failsWith("square", "2x3"));
  EXPECT_THAT(tracing(slogdet, f32({dynamic, dynamic})), failsWith("static"));
  EXPECT_THAT(tracing(solve, f32({2, 2}), f32({3})),
              failsWith("tensor<2x2xf32>, but got tensor<3xf32>"));
  EXPECT_THAT(tracing(solve, f32({2, 2}), f32()), failsWith("right-hand side"));
}

} // namespace hop::test
