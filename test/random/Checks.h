//===- Checks.h - What must hold of any program -----------------*- C++ -*-===//

#ifndef HOP_TEST_RANDOM_CHECKS_H
#define HOP_TEST_RANDOM_CHECKS_H

#include "test/random/GuardedCall.h"
#include "test/random/RandomProgram.h"

namespace hop::test {

/// What is being tested.
struct Subject {
  std::string target = "interp";
  /// A shell command that rewrites the IR before the target gets it.
  std::string through;
  PlantedFault fault = PlantedFault::None;
};

enum class Verdict : uint8_t {
  Passed,
  /// Results differ, but no more than the interpreter's own do when its inputs
  /// change in the last digits.
  IllConditioned,
  /// The check is not made of this program.
  Skipped,
  Failed,
};

/// A check throws, with the reason, rather than return Failed.
struct Check {
  const char *name;
  Verdict (*run)(const RandomProgram &, const Subject &);
};

std::span<const Check> allChecks();

} // namespace hop::test

#endif // HOP_TEST_RANDOM_CHECKS_H
