//===- AliasingTest.cpp - Values that share a buffer ----------------------===//

#include "test/cases/Cases.h"

namespace hop::test {

HOP_TARGET_SUITE(Aliasing);

// Backward may save a value that is the carry too.
// https://github.com/pytorch/pytorch/issues/195977
TEST_P(Aliasing, SavedValueIsAlsoTheCarry) {
  auto check = [](Tensor (*activation)(const Operand &), double first,
                  double second, double dw) {
    auto rnn = [&](In w, In h0, In xs) {
      auto step = [&](In h, In x) {
        Tensor next = activation(w * h + x);
        return Pair{next, next};
      };
      return scan(h0, xs, step).second;
    };
    auto loss = [&](In w, In h0, In xs) { return sum(rnn(w, h0, xs)); };
    Array w = real(0.5), h0 = real(0), xs = reals({1, 1});
    EXPECT_THAT(evaluate(rnn, w, h0, xs), areClose({reals({first, second})}));
    EXPECT_THAT(evaluateGrad(loss, {0}, w, h0, xs),
                areClose({real(first + second), real(dw)}));
  };
  check(tanh, 0.76159415595576, 0.88112962834423, 0.17030050945579);
  check(sigmoid, 0.73105857863, 0.79665688261465, 0.11842761073931);
  check(exp, 2.718281828459, 10.581856823838, 28.764469115593);
}

// A branch may return its operand as it is.
// https://github.com/pytorch/pytorch/issues/153832
TEST_P(Aliasing, BranchReturnsItsOperand) {
  auto program = [](In x, In p) {
    return cond(p, [](In v) { return v; }, [](In v) { return 3 * v; }, x) + x;
  };
  auto loss = [&](In x, In p) { return sum(program(x, p)); };
  Array x = reals({1, 2});
  EXPECT_THAT(evaluate(program, x, flag(true)), areClose({reals({2, 4})}));
  EXPECT_THAT(evaluate(program, x, flag(false)), areClose({reals({4, 8})}));
  EXPECT_THAT(evaluateGrad(loss, {0}, x, flag(true)),
              areClose({real(6), reals({2, 2})}));
  EXPECT_THAT(evaluateGrad(loss, {0}, x, flag(false)),
              areClose({real(12), reals({4, 4})}));
}

// A step may yield one value as carry and as output.
// https://github.com/pytorch/pytorch/issues/153437
TEST_P(Aliasing, OneValueIsCarryAndOutput) {
  auto program = [](In init, In xs) { return scan(init, xs, accumulate); };
  auto loss = [&](In init, In xs) { return sum(program(init, xs).second); };
  Array init = real(0), xs = reals({2, 3, 4});
  EXPECT_THAT(evaluate(program, init, xs),
              areClose({real(9), reals({2, 5, 9})}));
  EXPECT_THAT(evaluateGrad(loss, {1}, init, xs),
              areClose({real(16), reals({3, 2, 1})}));
}

// Accumulators that all start at zero stay apart.
// https://github.com/pytorch/pytorch/issues/153679
TEST_P(Aliasing, EqualZeroGradientsShareABuffer) {
  auto twoLayers = [](In u, In v, In zero, In xs) {
    auto times = [](In w, In h) { return h.rank() ? matmul(w, h) : w * h; };
    auto step = [&](const Pair &carry, In x) {
      Tensor a = times(u, carry.first) + x;
      return std::pair{Pair{a, times(v, carry.second) + a}, none};
    };
    return sum(scan(Pair{zero, zero}, xs, step).first.second);
  };
  EXPECT_THAT(evaluateGrad(twoLayers, {0, 1}, real(2), real(3), real(0),
                           reals({1, 1, 1})),
              areClose({real(25), real(8), real(9)}));
  EXPECT_THAT(evaluateGrad(twoLayers, {0, 1}, reals({2, 1, 0, 1}, {2, 2}),
                           reals({3, 0, 2, 1}, {2, 2}), reals({0, 0}),
                           reals({1, 2, 1, 0, 0, 1}, {3, 2})),
              areClose({real(61), reals({12, 16, 8, 8}, {2, 2}),
                        reals({13, 16, 9, 8}, {2, 2})}));
}

// Init and result stay two values after zero trips.
// https://github.com/pytorch/pytorch/issues/146213
TEST_P(Aliasing, ZeroTripResultAliasesInit) {
  auto program = [](In x, In trips) {
    Tensor t = x + 1, r = repeatWhile(trips, t, [](In v) { return v + 1; });
    return Pair{r * 2, t * 3};
  };
  EXPECT_THAT(evaluate(program, reals({1, 2}), integer(0)),
              areClose({reals({4, 6}), reals({6, 9})}));
  EXPECT_THAT(evaluate(program, reals({1, 2}), integer(1)),
              areClose({reals({6, 8}), reals({6, 9})}));
}

// An argument used as init keeps its value.
// https://github.com/EnzymeAD/Reactant.jl/issues/3070
TEST_P(Aliasing, LoopOverwritesItsInit) {
  auto program = [](In x, In trips) {
    return repeatWhile(trips, x, [](In y) { return y + 2; }) - x;
  };
  EXPECT_THAT(evaluate(program, reals({5, 6}), integer(4)),
              areClose({reals({8, 8})}));
}

} // namespace hop::test
