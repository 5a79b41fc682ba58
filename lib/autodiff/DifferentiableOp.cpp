//===- DifferentiableOp.cpp - Attaches derivative rules to ops ------------===//

#include "lib/autodiff/DifferentiableOp.h"
#include "lib/autodiff/Autodiff.h"

#include "lib/autodiff/DifferentiableOp.cpp.inc"

namespace mlir::hop {

void registerDerivativeRules(DialectRegistry &registry) {
  // Loading hop has loaded arith and math.
  registry.addExtension(+[](MLIRContext *context, HopDialect *) {
    attachElementwiseRules(*context);
    attachStructuralRules(*context);
    attachReductionRules(*context);
    attachIndexingRules(*context);
    attachScanRule(*context);
    attachCondRule(*context);
    attachWhileLoopRule(*context);
    attachCustomVjpRule(*context);
  });
}

} // namespace mlir::hop
