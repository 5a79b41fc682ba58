//===- DifferentiableOp.h - Attaches derivative rules to ops ----*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_DIFFERENTIABLEOP_H
#define HOP_LIB_AUTODIFF_DIFFERENTIABLEOP_H

#include "lib/autodiff/ReverseSweep.h"

#include "lib/autodiff/DifferentiableOp.h.inc"

namespace mlir::hop {

template <typename OpT, auto Rule>
struct RuleModel : DifferentiableOp::ExternalModel<RuleModel<OpT, Rule>, OpT> {
  bool hasZeroDerivative(Operation *) const { return false; }

  LogicalResult pullBack(Operation *op, ReverseSweep &sweep) const {
    if constexpr (std::is_void_v<decltype(Rule(OpT(), sweep))>) {
      Rule(cast<OpT>(op), sweep);
      return success();
    } else {
      return Rule(cast<OpT>(op), sweep);
    }
  }
};

template <typename OpT>
struct ZeroModel : DifferentiableOp::ExternalModel<ZeroModel<OpT>, OpT> {
  bool hasZeroDerivative(Operation *) const { return true; }
  LogicalResult pullBack(Operation *, ReverseSweep &) const {
    return success();
  }
};

/// `Rule` takes the op and the sweep. It returns a LogicalResult if it can
/// fail.
template <typename OpT, auto Rule>
void attachRule(MLIRContext &context) {
  OpT::template attachInterface<RuleModel<OpT, Rule>>(context);
}

template <typename... OpTs>
void attachZeroDerivative(MLIRContext &context) {
  (OpTs::template attachInterface<ZeroModel<OpTs>>(context), ...);
}

void attachElementwiseRules(MLIRContext &context);
void attachStructuralRules(MLIRContext &context);
void attachReductionRules(MLIRContext &context);
void attachIndexingRules(MLIRContext &context);
void attachScanRule(MLIRContext &context);
void attachCondRule(MLIRContext &context);
void attachWhileLoopRule(MLIRContext &context);
void attachCustomVjpRule(MLIRContext &context);

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_DIFFERENTIABLEOP_H
