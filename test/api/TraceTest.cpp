//===- TraceTest.cpp - Tracing, its types and its errors ------------------===//

#include "test/support/TargetTest.h"

#include <thread>

namespace hop::test {

using testing::ElementsAre;
using testing::HasSubstr;

static_assert(!std::is_constructible_v<bool, Tensor>);

/// The start of a message about the line that lies `offset` lines below.
static std::string lineBelow(unsigned offset, Location here = {}) {
  return "TraceTest.cpp:" + std::to_string(here.line + offset) + ":";
}

HOP_TARGET_SUITE(Tracing);

TEST_P(Tracing, TrainsAnRnnOnBorrowedData) {
  // NOLINTBEGIN(performance-unnecessary-value-param): users write it so.
  auto loss = [](hop::Tensor w, hop::Tensor h0, hop::Tensor xs) {
    auto [last, hs] = hop::scan(h0, xs, [&](hop::Tensor h, hop::Tensor x) {
      hop::Tensor next = tanh(matmul(h, w) + x);
      return std::pair{next, next};
    });
    return sum(hs * hs);
  };
  // NOLINTEND(performance-unnecessary-value-param)
  hop::Function f = hop::trace(loss, hop::f32({64, 64}), hop::f32({8, 64}),
                               hop::f32({hop::dynamic, 8, 64}));
  hop::Executable step = hop::compile(hop::valueAndGrad(f, {0}), target());
  std::vector<float> w(64UL * 64), h0(8UL * 64, 1), xs(8UL * 64, 0.5F);
  auto [value, dw] = step.call<2>(w, h0, xs);
  double h = std::tanh(0.5);
  EXPECT_NEAR(value.item<float>(), 8 * 64 * h * h, 1e-3);
  EXPECT_NEAR(dw.values<float>()[77], 8 * 2 * h * (1 - h * h), 1e-4);
}

TEST_P(Tracing, ReturnsTheLeavesOfATreeInOrder) {
  auto nested = [](In x) {
    return std::tuple{std::pair{x, 2}, none, std::array{x + 1, x + 2},
                      std::vector{std::pair{true, 0.5}}};
  };
  EXPECT_THAT(
      evaluate(nested, real(1)),
      areClose({real(1), integer(2), real(2), real(3), flag(true), real(0.5)}));
  EXPECT_THAT(run(trace([] { return constant(reals({1, 2})); }), {}),
              areClose({reals({1, 2})}));
}

TEST_P(Tracing, CallsAFunctionThatWasParsed) {
  auto twice = [](In x) {
    Function power = loadProgram("while_power");
    auto [y] = call<1>(power, {x, asTensor(1), asTensor(20.0)});
    return call(power, {x, y, asTensor(100)});
  };
  EXPECT_THAT(evaluate(twice, real(3)), areClose({real(243)}));
}

TEST_P(Tracing, TransformsAFunctionThatUsesOuterTensors) {
  // The slope of w * x^3 in x is 3 * w * x^2, here for each row of xs.
  auto slopes = [](In w, In xs) {
    Function cubic = trace([&](In x) { return w * pow(x, 3); }, f64());
    return sum(call<1>(vmap(grad(cubic), {.size = 2}), {xs})[0]);
  };
  EXPECT_THAT(evaluateGrad(slopes, {0, 1}, real(5), reals({1, 2})),
              areClose({real(75), real(15), reals({30, 60})}));
}

TEST_P(Tracing, GoesOnAfterAnErrorIsCaught) {
  auto recovers = [](In xs) {
    auto wrong = [](In c, In) { return std::pair{c[0], none}; };
    EXPECT_THAT([&] { scan(xs, xs, wrong); }, failsWith("carry 0"));
    return sum(xs);
  };
  EXPECT_THAT(evaluate(recovers, reals({1, 2})), areClose({real(3)}));
}

TEST(TraceTest, PromotesAsJaxDoes) {
  auto mix = [](In b, In i, In l, In f, In d) {
    return Tensors{f * 2.0,     i + 1,        b + 1, i + l,
                   l * f,       f + d,        b * f, i / i,
                   i * 0.5 * f, ones({}) * f, f < d, where(b, 1, 0.5) * f,
                   sum(b),      weak(d) + f,  b + b, astype(1, DType::F64) * f};
  };
  EXPECT_THAT(trace(mix, boolean(), i32(), i64(), f32(), f64()).resultTypes(),
              ElementsAre(f32(), i32(), i64(), i64(), f32(), f64(), f32(),
                          f64(), f32(), f32(), boolean(), f32(), i64(), f32(),
                          boolean(), f64()));
}

TEST(TraceTest, KeepsNumbersFromWideningAProgram) {
  auto scaled = [](In x) { return 0.1 * x + zeros({3}); };
  EXPECT_THAT(trace(scaled, f32({3})).str(), testing::Not(HasSubstr("f64")));
  EXPECT_THAT(tracing([](In i) { return i + (1L << 40); }, i32()),
              failsWith("1099511627776 does not fit in i32"));
  EXPECT_THAT(tracing([](In i) { return i < (1L << 40); }, i32({3})),
              failsWith("1099511627776 does not fit in i32"));
}

TEST(TraceTest, BroadcastsAsNumPyDoes) {
  EXPECT_THAT(
      trace(std::plus(), f32({dynamic, 1, 3}), f32({4, 1})).resultTypes(),
      ElementsAre(f32({dynamic, 4, 3})));
  EXPECT_THAT(trace(std::plus(), f32({1}), f32({0})).resultTypes(),
              ElementsAre(f32({0})));
  EXPECT_THAT(tracing(std::plus(), f32({dynamic}), f32({4})),
              failsWith("tensor<?xf32> with tensor<4xf32>"));
}

TEST(TraceTest, NamesTheUsersLine) {
  std::string ofOperator = lineBelow(2), ofCompound = lineBelow(3),
              inBody = lineBelow(3);
  auto add = [](In a, In b) { return a + b; };
  auto normalize = [](In a) { return softmax(a, 3); };
  auto step = [](In, In carry) { return carry[7]; };
  auto index = [&](In a) { return foriLoop(0, 3, a, step); };
  EXPECT_THAT(tracing(add, f32({2, 3}), i32({4})),
              failsWith(ofOperator, "operator+: cannot broadcast "
                                    "tensor<2x3xf32> with tensor<4xi32>"));
  EXPECT_THAT(tracing(normalize, f32({2})),
              failsWith(ofCompound, "softmax: expected an axis from -1 to 0"));
  EXPECT_THAT(tracing(index, f32({2})),
              failsWith(inBody, "operator[]: position 7"));
}

TEST(TraceTest, TakesALocationInAnotherLanguage) {
  auto add = [](In a, In b) { return Operand(a, {"model.py", 12}) + b; };
  EXPECT_THAT(tracing(add, f32({2}), f32({3})),
              failsWith("model.py:12: operator+"));
  Executable anyLength = compile(trace(add, f32({dynamic}), f32({dynamic})),
                                 Target::interpreter());
  EXPECT_THAT(
      [&] { anyLength.call<1>(std::vector<float>(2), std::vector<float>(3)); },
      failsWith("model.py:12"));
}

TEST(TraceTest, ACallChecksEveryExtentThatWasTakenToBeEqual) {
  const std::function<Tensor(In, In)> bodies[] = {
      [](In x, In y) { return broadcastTo(x, {y.extent(0)}); },
      [](In x, In y) { return reshape(x, {y.extent(0), 1}); },
      [](In x, In y) { return x.at(Slice{1}).set(y[Slice{1}]); },
      [](In x, In y) { return x.at(Slice{}).set(y); },
      [](In x, In y) { return einsum("i,i", {x, y}); },
      [](In x, In y) {
        auto copy = [](None, In row) { return std::pair{none, row}; };
        return scan(none, x, copy, {.length = y.extent(0)}).second;
      }};
  Array x = Array::zeros(f64({7})), y = Array::zeros(f64({5}));
  for (const auto &body : bodies) {
    Function plain = trace(body, f64({dynamic}), f64({dynamic}));
    SCOPED_TRACE(plain);
    for (const Function &function : {plain, valueAndGradOfSum(plain)}) {
      Executable executable = compile(function, Target::cpu());
      EXPECT_NO_THROW(executable.call({x, x}));
      EXPECT_THAT([&] { executable.call({x, y}); }, failsWith("TraceTest.cpp"));
    }
  }
}

TEST(TraceTest, RefusesATensorThatHasEscaped) {
  Tensor kept;
  EXPECT_THAT(tracing([&](In x) { return x + kept; }, f32()),
              failsWith("before it has been given a value"));
  auto leaks = [&](In xs) {
    map(xs, [&](In x) { return kept = x; });
    return kept;
  };
  EXPECT_THAT(tracing(leaks, f32({2})),
              failsWith("tensor<f32> has escaped from a body of the map at"));

  trace([&](In x) { return kept = x; }, f32({4}));
  EXPECT_EQ(kept.type(), f32({4}));
  EXPECT_THAT([&] { tanh(kept); }, failsWith("tanh", "not tracing"));
  EXPECT_THAT(tracing([&](In x) { return x * kept; }, f32()),
              failsWith("escaped from the function traced at"));
}

TEST(TraceTest, RefusesATensorOfAnotherThread) {
  auto shares = [](In x) {
    std::jthread other([&] {
      EXPECT_THAT(tracing([&](In y) { return x + y; }, f32()),
                  failsWith("another thread"));
    });
    return x;
  };
  trace(shares, f32());
}

TEST(TraceTest, RefusesToCompileAFunctionThatUsesOuterTensors) {
  auto outer = [](In w) {
    compile(trace([&](In x) { return w * x; }, f32()), Target::interpreter());
    return w;
  };
  EXPECT_THAT(tracing(outer, f32({2})),
              failsWith("tensor<2xf32> of an enclosing trace"));
}

TEST(TraceTest, RefusesBadTypesAndCalls) {
  Function negate = trace(std::negate(), f32({2}));
  auto apply = [&](const auto &...x) { return call(negate, {x...}); };
  EXPECT_THAT(tracing(apply, f64({2})),
              failsWith("expected tensor<2xf32>, but got tensor<2xf64>"));
  EXPECT_THAT(tracing(apply, f32(), f32()), failsWith("1 argument, but got 2"));
  EXPECT_THAT(tracing([&](In x) { return call<2>(negate, {x}); }, f32({2})),
              failsWith("has 1 result"));
  EXPECT_THAT(tracing(apply, f32({-1})), failsWith("[-1]", "hop::dynamic"));
  EXPECT_THAT(tracing(apply, f32({1L << 30, 1L << 30})), failsWith("at most"));
  EXPECT_THAT(tracing(apply, f32(Shape(40, 1))), failsWith("rank is at most"));
  EXPECT_THAT([&] { vmap(negate, {.inAxes = {2}}); },
              failsWith("from -2 to 1 for argument 0"));
  EXPECT_THAT([&] { vmap(negate, {.outAxes = {0, 0}}); },
              failsWith("each of 1 result, but got 2"));
}

} // namespace hop::test
