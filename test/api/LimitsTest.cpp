//===- LimitsTest.cpp - Programs and calls that are too large -------------===//

#include "test/support/Setting.h"
#include "test/support/TargetTest.h"

namespace hop::test {

static Tensor nest(In x, int depth) {
  if (depth == 0)
    return x + 1;
  auto step = [&](In carry, None) {
    return std::pair{nest(carry, depth - 1), none};
  };
  return scan(x, none, step, {.length = 1}).first;
}

TEST(Limits, Nesting) {
  auto nested = [](int depth) {
    return tracing([=](In x) { return nest(x, depth); }, f32());
  };
  EXPECT_NO_THROW(nested(64)());
  EXPECT_THAT(nested(65), failsWith("nested more than 64"));
  EXPECT_THAT(nested(1'000'000), failsWith("nested more than 64"));
}

TEST(Limits, RankAndSize) {
  auto same = [](In x) { return x; };
  EXPECT_NO_THROW(trace(same, f32(Shape(32, 1))));
  EXPECT_THAT(tracing(same, f32(Shape(33, 1))), failsWith("32"));
  EXPECT_NO_THROW(trace(same, f32({1 << 22, 1 << 22})));
  EXPECT_THAT(tracing(same, f32({1 << 22, 1 << 23})), failsWith("elements"));
}

TEST(Limits, AResultThatOutgrowsMemoryLeavesTheExecutableUsable) {
  auto square = [](In x) { return outer(x, x); };
  Executable executable = compile(trace(square, f64({dynamic})), Target::cpu());
  EXPECT_THAT([&] { executable.call<1>(std::vector<double>(1 << 21)); },
              failsWith("out of memory"));
  EXPECT_EQ(executable.call<1>(std::vector{3.0})[0].item<double>(), 9);
}

TEST(Limits, TapeMemory) {
  // Each trip records 8,000 bytes.
  auto loss = [](In x, In trips) {
    auto go = [&](const std::pair<Tensor, Tensor> &state) {
      return state.second < trips;
    };
    auto step = [](const std::pair<Tensor, Tensor> &state) {
      return std::pair{sin(state.first), state.second + 1};
    };
    return sum(whileLoop(std::pair{x, trips * 0}, go, step).first);
  };
  Function gradient = grad(trace(loss, f64({1000}), i64()));
  Setting limit("HOP_MAX_TAPE_BYTES", "1000000");
  Executable executable = compile(gradient, Target::cpu(1));
  std::vector<double> x(1000);
  auto slope = [&](int64_t trips) {
    return executable.call<1>(x, trips)[0].values<double>()[0];
  };
  EXPECT_EQ(slope(100), 1);
  // Doubling the capacity would break the limit, but these trips do not.
  EXPECT_EQ(slope(110), 1);
  EXPECT_THAT([&] { slope(200); },
              failsWith("200 trips", "HOP_MAX_TAPE_BYTES"));
  EXPECT_EQ(slope(3), 1);

  Setting nonsense("HOP_MAX_TAPE_BYTES", "plenty");
  EXPECT_THAT([&] { compile(gradient, Target::cpu(1)); },
              failsWith("HOP_MAX_TAPE_BYTES", "'plenty'"));
}

} // namespace hop::test
