//===- TargetTest.h - Tests that run on every target ------------*- C++ -*-===//
//
//   namespace hop::test {
//   HOP_TARGET_SUITE(Sine);
//   TEST_P(Sine, HasAGradient) {
//     Function f = parse("func.func @main(%x: tensor<2xf64>) ...");
//     EXPECT_THAT(run(f, {reals({0, 0})}), areClose({reals({0, 0})}));
//     checkGradients(f, {reals({1, 2})});
//   }
//   }
//
// Add the file with `hop_add_tests(SineTest.cpp)`, and run one target with
// `hop-tests --gtest_filter='Sine.*/cpu'`.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_TEST_SUPPORT_TARGETTEST_H
#define HOP_TEST_SUPPORT_TARGETTEST_H

#include "hop/hop.h"
#include "test/support/Arrays.h"

#include <filesystem>

namespace hop::test {

/// The directory that holds `bin`, `lib` and `share`.
std::filesystem::path buildRoot();

/// Reads `test/programs/<name>.mlir`.
Function loadProgram(const std::string &name);

/// The names of the targets that a suite runs on.
std::vector<std::string> allTargets();

/// The parameter is a target's name. Without a GPU, `cuda` is the simulator.
class TargetTest : public testing::TestWithParam<std::string> {
public:
  static Target target();
  static Executable compile(const Function &function);

  /// Calls, and fails the test if that changed an argument.
  static Arrays run(const Executable &executable, const Arrays &arguments);
  static Arrays run(const Function &function, const Arrays &arguments);

  /// Expects the results that the interpreter gives.
  static void checkAgainstInterpreter(const Function &function,
                                      const Arrays &arguments,
                                      std::optional<double> tolerance = {});

  /// Compiles `vjp(function, wrt)` and calls it with random cotangents. Expects
  /// the interpreter's results, and gradients that match its central finite
  /// differences, which are precise only in f64. An empty `wrt` means every
  /// float argument. A large argument is probed at a sample of its elements.
  static void checkGradients(const Function &function, const Arrays &arguments,
                             std::vector<int64_t> wrt = {});
};

/// Declares a suite whose TEST_Ps are named `Suite.Test/target`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOP_TARGET_SUITE(Suite)                                                \
  class Suite : public ::hop::test::TargetTest {};                             \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                            \
                           testing::ValuesIn(::hop::test::allTargets()),       \
                           [](const auto &info) { return info.param; })
// NOLINTEND(bugprone-macro-parentheses)

} // namespace hop::test

#endif // HOP_TEST_SUPPORT_TARGETTEST_H
