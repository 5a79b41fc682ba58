//===- SplitVjpTest.cpp - A gradient as two functions ---------------------===//

#include "test/support/TargetTest.h"

namespace hop::test {

class SplitVjpTest : public TargetTest {
public:
  /// Expects the two halves to give what `vjp` gives. All results are floats.
  static void checkHalves(const Function &function,
                          const std::vector<int64_t> &wrt) {
    Arrays arguments = randomArrays(function.argumentTypes());
    SplitVjp halves = splitVjp(function, wrt);
    Arrays results = run(halves.forward, arguments), available = arguments;
    available.insert(available.end(), results.begin(), results.end());
    results.resize(function.resultTypes().size());

    Arrays given;
    for (int64_t position : halves.saved)
      given.push_back(available[position]);
    for (const Array &cotangent : randomArrays(typesOf(results))) {
      given.push_back(cotangent);
      arguments.push_back(cotangent);
    }
    for (const Array &gradient : run(halves.backward, given))
      results.push_back(gradient);
    EXPECT_THAT(results, areClose(run(vjp(function, wrt), arguments)));
  }
};
HOP_RUN_ON_ALL_TARGETS(SplitVjpTest);

TEST_P(SplitVjpTest, GivesTheGradientsOfAScan) {
  checkHalves(loadProgram("tanh_rnn"), {0, 2});
}

TEST_P(SplitVjpTest, HandsOverTheTapesOfAWhileLoop) {
  auto settle = [](In x) {
    auto [trips, y] = whileLoop(
        std::pair{asTensor(0), x},
        [](const auto &state) { return state.first < 40; },
        [&](const auto &state) {
          return std::pair{state.first + 1, tanh(state.second * x + 1)};
        });
    return y;
  };
  checkHalves(trace(settle, f64({3})), {0});
}

TEST(SplitVjpFormTest, TheBackwardHalfDoesNotRepeatTheForwardLoop) {
  std::string backward =
      splitVjp(loadProgram("tanh_rnn"), {0, 1, 2}).backward.str();
  EXPECT_THAT(backward, testing::HasSubstr("hop.scan"));
  EXPECT_THAT(backward, testing::Not(testing::HasSubstr("math.tanh")));
}

TEST(SplitVjpFormTest, SavesOnlyWhatTheBackwardHalfReads) {
  auto scaled = [](In x, In scale, In shift) { return x * scale + shift; };
  EXPECT_THAT(splitVjp(trace(scaled, f64({3}), f64({3}), f64({3}))).saved,
              testing::ElementsAre(1));
}

TEST(SplitVjpFormTest, RefusesAFunctionWithCaptures) {
  auto outer = [](In x) {
    splitVjp(trace([&](In y) { return x * y; }, f64()));
    return x;
  };
  EXPECT_THAT(tracing(outer, f64()), failsWith("an enclosing trace"));
}

} // namespace hop::test
