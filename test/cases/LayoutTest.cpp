//===- LayoutTest.cpp - Views in carries and branches ---------------------===//

#include "test/cases/Cases.h"

namespace hop::test {

HOP_TARGET_SUITE(Layout);

// A sum's stride-0 gradient can start a backward loop.
// https://github.com/pytorch/pytorch/issues/182381
TEST_P(Layout, BackwardLoopStartsFromABroadcast) {
  auto check = [](int64_t trips, double total, double slope) {
    auto body = [](In v) { return 0.5 * v + 1; };
    auto scanned = [&](In x) { return sum(repeatScan(trips, x, body)); };
    auto looped = [&](In x, In n) { return sum(repeatWhile(n, x, body)); };
    Array x = reals({0, 1, 2, 3, 4, 5}, {2, 3});
    Arrays want{real(total), reals(std::vector(6, slope), {2, 3})};
    EXPECT_THAT(evaluateGrad(scanned, {0}, x), areClose(want));
    EXPECT_THAT(evaluateGrad(looped, {0}, x, integer(trips)), areClose(want));
  };
  check(3, 12.375, 0.125);
  check(1, 13.5, 0.5);
}

// An init may be a view with any strides.
// https://github.com/pytorch/pytorch/issues/145451
TEST_P(Layout, StridedViewAsInit) {
  auto check = [](const Array &base, const Shape &strides, const auto &view,
                  const Array &want) {
    auto loop = [](In v, In trips) {
      return repeatWhile(trips, v, [](In x) { return x + 10; });
    };
    Array callersView = Array::fromStrided(base.data(), want.type(), strides);
    EXPECT_THAT(evaluate(loop, callersView, integer(2)), areClose({want}));
    auto makesView = [&](In b, In n) { return Pair{loop(view(b), n), b}; };
    EXPECT_THAT(evaluate(makesView, base, integer(2)), areClose({want, base}));
  };
  check(
      reals({0, 1, 2, 3, 4, 5}), {2}, [](In b) { return b[Slice{.step = 2}]; },
      reals({20, 22, 24}));
  check(
      reals({0, 1, 2, 3, 4, 5}, {2, 3}), {1, 3},
      [](In b) { return transpose(b); },
      reals({20, 23, 21, 24, 22, 25}, {3, 2}));
}

// A branch may update or return a stepped slice.
// https://github.com/pytorch/pytorch/issues/185482
TEST_P(Layout, BranchesYieldStridedViews) {
  auto program = [](In t, In p) {
    auto even = [](In x) { return x[Slice{.step = 2}].at(0).add(5.0); };
    auto odd = [](In x) { return x[Slice{.start = 1, .step = 2}]; };
    return Pair{cond(p, even, odd, t), t};
  };
  auto loss = [&](In t, In p) { return sum(program(t, p).first); };
  Array t = reals({0, 1, 2, 3});
  EXPECT_THAT(evaluate(program, t, flag(true)), areClose({reals({5, 2}), t}));
  EXPECT_THAT(evaluate(program, t, flag(false)), areClose({reals({1, 3}), t}));
  EXPECT_THAT(evaluateGrad(loss, {0}, t, flag(true)),
              areClose({real(7), reals({1, 0, 1, 0})}));
  EXPECT_THAT(evaluateGrad(loss, {0}, t, flag(false)),
              areClose({real(4), reals({0, 1, 0, 1})}));
}

// Reverse works for every axis and length.
// https://github.com/pytorch/pytorch/issues/137943
TEST_P(Layout, ReversedAssociativeScanOnAnInnerAxis) {
  AssociativeScanOptions suffixes{.reverse = true, .axis = 1};
  auto suffixSums = [&](In x) {
    return associativeScan(x, std::plus(), suffixes);
  };
  EXPECT_THAT(
      evaluate(suffixSums, reals({1, 2, 3, 4, 5, 1, 1, 1, 1, 1}, {2, 5})),
      areClose({reals({15, 14, 12, 9, 5, 5, 4, 3, 2, 1}, {2, 5})}));

  Executable anyLength = compile(trace(suffixSums, f64({2, dynamic})));
  for (int64_t length = 0; length < 18; ++length) {
    std::vector<double> x(2 * length), want(2 * length);
    for (int64_t i = 2 * length - 1; i >= 0; --i) {
      x[i] = i + 1;
      want[i] = x[i] + ((i + 1) % length == 0 ? 0 : want[i + 1]);
    }
    Array input = reals(x, {2, length}), sums = reals(want, {2, length});
    EXPECT_THAT(evaluate(suffixSums, input), areClose({sums}));
    EXPECT_THAT(run(anyLength, {input}), areClose({sums}));
  }

  // y[t] = a[t] * y[t + 1] + b[t], whose combiner does not commute.
  auto recurrence = [&](In a, In b) {
    return associativeScan(Pair{a, b}, composeAffine, suffixes).second;
  };
  EXPECT_THAT(evaluate(recurrence, reals({2, 3, 4, 5, 6}, {1, 5}),
                       reals({1, 2, 3, 4, 5}, {1, 5})),
              areClose({reals({719, 359, 119, 29, 5}, {1, 5})}));
}

} // namespace hop::test
