//===- CustomVjpRule.cpp - A derivative that the user wrote ---------------===//
//
// The op stays where it is, so a second differentiation uses the rule again for
// its results. The residuals come from a copy of the forward region, and are
// differentiated as they are written.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/Marks.h"
#include "lib/autodiff/Autodiff.h"
#include "lib/autodiff/DifferentiableOp.h"

namespace mlir::hop {

static SmallVector<Value> computeResiduals(TensorBuilder &b, CustomVjpOp op) {
  Block *forward = op.getForwardBlock();
  IRMapping copies;
  copies.map(forward->getArguments(), op.getInputs());
  for (Operation &original : forward->without_terminator()) {
    dropCallbacks(b.clone(original, copies));
    for (auto [output, result] : llvm::zip(op.getOutputs(), op.getResults())) {
      if (output.getDefiningOp() == &original)
        copies.map(output, result);
    }
  }
  return llvm::map_to_vector(op.getResiduals(), [&](Value residual) {
    return copies.lookupOrDefault(residual);
  });
}

static LogicalResult pullBackCustomVjp(CustomVjpOp op, ReverseSweep &sweep) {
  if (failed(sweep.getActivity().checkCaptures(op)))
    return failure();
  TensorBuilder &b = sweep.getBuilder();
  SmallVector<Value> arguments = computeResiduals(b, op);
  llvm::append_range(arguments, sweep.take(op.getResults()));
  sweep.add(op.getInputs(), b.inlineCopy(op.getBackwardBlock(), arguments));
  return success();
}

static LogicalResult pushForwardCustomVjp(CustomVjpOp op, ForwardSweep &sweep) {
  return op.emitOpError(
      "has a rule for reverse mode alone, so forward mode (jvp, jacfwd) cannot "
      "pass through it; use hop.custom_jvp, which serves both");
}

void attachCustomVjpRule(MLIRContext &context) {
  attachRule<CustomVjpOp, pullBackCustomVjp, pushForwardCustomVjp>(context);
}

} // namespace mlir::hop
