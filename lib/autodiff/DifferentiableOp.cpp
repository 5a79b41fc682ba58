//===- DifferentiableOp.cpp - Attaches derivative rules to ops ------------===//

#include "lib/autodiff/DifferentiableOp.h"
#include "lib/autodiff/Autodiff.h"

#include "lib/autodiff/DifferentiableOp.cpp.inc"

namespace mlir::hop {

Value applyToTangents(Operation *op, ForwardSweep &sweep) {
  SmallVector<Value> operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) {
        return isInexact(operand) ? sweep.getTangentOrZeros(operand) : operand;
      });
  Operation *copy = sweep.getBuilder().clone(*op);
  copy->setOperands(operands);
  return copy->getResult(0);
}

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
    attachCustomJvpRule(*context);
  });
}

} // namespace mlir::hop
