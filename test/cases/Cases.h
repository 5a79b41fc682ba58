//===- Cases.h - Faults that other compilers had in loops -------*- C++ -*-===//
//
// Each test in this folder names a rule and a public report of a compiler that
// broke it. The program is a small version of the fault, and the right answer
// is what a plain loop over immutable values gives. Inputs arrive at run time,
// so constant folding cannot solve a case.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_TEST_CASES_CASES_H
#define HOP_TEST_CASES_CASES_H

#include "test/support/TargetTest.h"

namespace hop::test {

using Pair = std::pair<Tensor, Tensor>;

/// Applies `body` a fixed number of times, as a scan.
template <typename Carry, typename Body>
auto repeatScan(int64_t trips, const Carry &init, const Body &body) {
  auto step = [&](const auto &carry, None) {
    return std::pair{body(carry), none};
  };
  return scan(init, none, step, {.length = trips}).first;
}

/// Applies `body` a run-time number of times, as a while loop.
template <typename Carry, typename Body>
auto repeatWhile(In trips, const Carry &init, const Body &body) {
  auto hasTrips = [](const auto &state) { return state.first > 0; };
  auto step = [&](const auto &state) {
    return std::pair{state.first - 1, body(state.second)};
  };
  return whileLoop(std::pair{trips, init}, hasTrips, step).second;
}

/// Composes two maps y -> a * y + b, each given as (a, b).
inline Pair composeAffine(const Pair &first, const Pair &then) {
  return {then.first * first.first, then.first * first.second + then.second};
}

/// A scan's step that adds up, and gives each total as carry and as output.
inline Pair accumulate(In carry, In x) {
  Tensor total = carry + x;
  return {total, total};
}

} // namespace hop::test

#endif // HOP_TEST_CASES_CASES_H
