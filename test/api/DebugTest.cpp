//===- DebugTest.cpp - Callbacks, prints and debugNans --------------------===//

#include "test/support/TargetTest.h"

#include <cmath>
#include <numeric>

namespace hop::test {
namespace {

using testing::ElementsAreArray;

class Debug : public TargetTest {
protected:
  void record(In x) {
    debug::callback(
        [this](const Arrays &given) {
          seen.push_back(given[0].item<double>());
        },
        {x});
  }

  std::vector<double> seen;
};
HOP_RUN_ON_ALL_TARGETS(Debug);

TEST_P(Debug, ACallThatOutgrowsItsTapeRepeatsNoCallback) {
  auto count = [&](In x) {
    Tensor last = whileLoop(
        x, [](In v) { return v < 40; },
        [&](In v) {
          record(v);
          return sqrt(v * v) + 1;
        });
    record(last);
    return last;
  };
  EXPECT_THAT(run(grad(trace(count, f64())), {real(1)}), areClose({real(1)}));
  std::vector<double> want(40);
  std::iota(want.begin(), want.end(), 1);
  EXPECT_THAT(seen, ElementsAreArray(want));
}

TEST_P(Debug, AnExceptionEndsTheCallAndReachesTheCaller) {
  auto endless = [&](In x) {
    return whileLoop(
        x, [](In v) { return v > 0; },
        [&](In v) {
          record(v);
          debug::callback(
              [](const Arrays &given) {
                if (given[0].item<double>() == 3)
                  throw std::range_error("three");
              },
              {v});
          return v + 1;
        });
  };
  Executable executable = compile(trace(endless, f64()));
  EXPECT_THROW(run(executable, {real(1)}), std::range_error);
  EXPECT_THAT(seen, ElementsAreArray({1, 2, 3}));
  EXPECT_THAT(run(executable, {real(-1)}), areClose({real(-1)}));
}

TEST_P(Debug, APureCallbackGivesValuesAndAPrintShowsThem) {
  auto root = [](const Arrays &given) {
    return Arrays{real(std::cbrt(given[0].item<double>()))};
  };
  auto roots = [&](In xs) {
    Tensor ys =
        map(xs, [&](In x) { return pureCallback(root, {f64()}, {x})[0]; });
    debug::print("{{roots}} of {}: {}", {xs, round(ys)});
    return ys;
  };
  testing::internal::CaptureStdout();
  Arrays results = evaluate(roots, reals({8, 27}));
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "{roots} of [8, 27]: [2, 3]\n");
  EXPECT_THAT(results, areClose({reals({2, 3})}));
}

TEST_P(Debug, DebugNansNamesTheOpAndTheStep) {
  auto f = [](In xs) {
    return map(xs, [](In x) { return where(x > 0, log(x), 0) + sqrt(x + 2); });
  };
  Executable checked = compile(debugNans(trace(f, f64({dynamic}))));
  EXPECT_THAT(run(checked, {reals({-1})}), areClose({reals({1})}));
  EXPECT_THAT([&] { run(checked, {reals({-1, 1, -3, -4})}); },
              failsWith("DebugTest.cpp", "in sqrt, at step 2 of the scan"));
}

TEST(DebugTest, ACallbackLivesAsLongAsItsProgram) {
  auto calls = std::make_shared<int>(0);
  std::optional<Executable> executable;
  {
    auto f = [&](In x) {
      debug::callback([calls](const Arrays &) { ++*calls; }, {});
      return x;
    };
    executable = compile(trace(f, f64()), Target::cpu());
  }
  executable->call(Arrays{real(1)});
  EXPECT_EQ(*calls, 1);
  executable.reset();
  EXPECT_EQ(calls.use_count(), 1);
}

TEST(DebugTest, ACallbackCannotLeaveItsProcess) {
  Function function = trace(
      [](In x) {
        debug::print("{}", {x});
        return x;
      },
      f32());
  EXPECT_THAT([&] { parse(function.str()); }, failsWith("saved", "callback"));
  EXPECT_THAT([&] { buildLibrary(function, {.name = "f"}); },
              failsWith("DebugTest.cpp", "ahead of time", "callback"));
  EXPECT_THAT([&] { splitVjp(function); }, failsWith("split", "callback"));
}

} // namespace
} // namespace hop::test
