//===- UpdateOrderTest.cpp - Carries that depend on each other ------------===//

#include "test/cases/Cases.h"

namespace hop::test {

HOP_TARGET_SUITE(UpdateOrder);

// All carries are replaced at once.
// https://github.com/hw-native-sys/pypto/pull/2494
TEST_P(UpdateOrder, SwappedCarriesLoseAValue) {
  auto check = [](const flat::Body &body, Arrays init, int64_t trips,
                  const Arrays &want) {
    auto scanned = [&](const Tensors &c) { return repeatScan(trips, c, body); };
    EXPECT_THAT(run(flat::trace(scanned, typesOf(init)), init), areClose(want));
    auto looped = [&](const Tensors &c) {
      return repeatWhile(c.back(), Tensors(c.begin(), c.end() - 1), body);
    };
    init.push_back(integer(trips));
    EXPECT_THAT(run(flat::trace(looped, typesOf(init)), init), areClose(want));
  };
  auto swap = [](const Tensors &c) { return Tensors{c[1], c[0]}; };
  auto rotate = [](const Tensors &c) { return Tensors{c[1], c[2], c[0]}; };
  auto fibonacci = [](const Tensors &c) { return Tensors{c[0] + c[1], c[0]}; };
  Array a = reals({1, 10}), b = reals({2, 20}), c = reals({3, 30}),
        zero = reals({0, 0});
  check(swap, {a, b}, 3, {b, a});
  check(swap, {a, b}, 4, {a, b});
  check(rotate, {a, b, c}, 4, {b, c, a});
  check(rotate, {a, b, c}, 5, {c, a, b});
  check(fibonacci, {a, zero}, 5, {reals({8, 80}), reals({5, 50})});
  check(fibonacci, {a, zero}, 6, {reals({13, 130}), reals({8, 80})});
}

// A yielded counter keeps the value of its step.
// https://github.com/microsoft/onnxruntime/pull/4210
TEST_P(UpdateOrder, YieldedCounterKeepsChanging) {
  auto emit = [](In start) {
    auto step = [](const Pair &c, None) {
      return std::pair{Pair{c.first + 1, c.first}, c.first};
    };
    return scan(Pair{start, start}, none, step, {.length = 4});
  };
  auto last = [](In start, In stop) {
    return foriLoop(start, stop, start, [](In i, In) { return i; });
  };
  EXPECT_THAT(evaluate(emit, integer(0)),
              areClose({integer(4), integer(3), integers({0, 1, 2, 3})}));
  EXPECT_THAT(evaluate(last, integer(0), integer(4)), areClose({integer(3)}));
}

// A body may read a carry after making the next.
// https://github.com/iree-org/iree/issues/16956
TEST_P(UpdateOrder, OldCarryIsReadAfterTheNewExists) {
  auto program = [](In m, In v, In s) {
    return repeatScan(2, Pair{v, s}, [&](const Pair &carry) {
      Tensor next = matmul(m, carry.first);
      return Pair{next, carry.second + sum(next - carry.first)};
    });
  };
  auto loss = [&](In m, In v, In s) { return program(m, v, s).second; };
  Array m = reals({1, 1, 0, 1}, {2, 2}), v = reals({1, 1}), s = real(0);
  EXPECT_THAT(evaluate(program, m, v, s), areClose({reals({3, 1}), real(2)}));
  EXPECT_THAT(evaluateGrad(loss, {0, 1}, m, v, s),
              areClose({real(2), reals({3, 2, 4, 3}, {2, 2}), reals({0, 2})}));
}

} // namespace hop::test
