//===- Data.h - Making and comparing a random program's data ----*- C++ -*-===//

#ifndef HOP_TEST_RANDOM_DATA_H
#define HOP_TEST_RANDOM_DATA_H

#include "test/random/Random.h"
#include "test/random/RandomProgram.h"

#include <functional>

namespace hop::test {

using Arrays = std::vector<Array>;
using Evaluate = std::function<Arrays(const Arrays &)>;

Array makeArray(const Type &type, Random &random);
/// The arguments of each of the program's calls.
std::vector<Arrays> makeCalls(const RandomProgram &program, Random &random);
/// A copy with one NaN in about every third float array. Unlike an infinity, a
/// NaN reaches the same results in whatever order terms are added.
Arrays withNaN(Arrays arrays, Random &random);

/// `array + step * direction`.
Array moved(const Array &array, const Array &direction, double step);
double dot(const Array &a, const Array &b);
bool haveSameBits(const Array &a, const Array &b);

enum class Verdict : uint8_t {
  Passed,
  /// Results differ, but no more than the interpreter's own do when its inputs
  /// change in the last digits.
  IllConditioned,
  /// The check is not made of this program.
  Skipped,
  Failed,
};

/// Throws unless `got` begins with what `reference` gives for `arguments`.
Verdict compare(const RandomProgram &program, const Arrays &got,
                const Evaluate &reference, const Arrays &arguments);

} // namespace hop::test

#endif // HOP_TEST_RANDOM_DATA_H
