//===- CoverageTest.cpp - No op on floats lacks a derivative rule ---------===//

#include "backends/common/Registration.h"
#include "dialects/hop/Elementwise.h"
#include "lib/autodiff/DifferentiableOp.h"

#include <gmock/gmock.h>

namespace mlir::hop {

TEST(DerivativeRules, CoverEveryElementwiseOpFromFloatsToFloats) {
  DialectRegistry registry;
  registerHopDialects(registry);
  MLIRContext context(registry);
  context.loadDialect<HopDialect>();

  std::vector<std::string> withoutRule;
  for (StringRef name : getElementwiseOpNames()) {
    bool isForIntegers = name.ends_with("i") || name.ends_with("tofp");
    if (!isForIntegers &&
        !OperationName(name, &context).hasInterface<DifferentiableOp>())
      withoutRule.push_back(name.str());
  }
  EXPECT_THAT(withoutRule,
              testing::UnorderedElementsAre(
                  "arith.bitcast", "arith.cmpf", "arith.index_cast",
                  "hop.threefry", "math.isfinite", "math.isinf", "math.isnan"));
}

} // namespace mlir::hop
