//===- DifferentiableOp.h - Attaches derivative rules to ops ----*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_DIFFERENTIABLEOP_H
#define HOP_LIB_AUTODIFF_DIFFERENTIABLEOP_H

#include "lib/autodiff/ForwardSweep.h"
#include "lib/autodiff/ReverseSweep.h"

#include "lib/autodiff/DifferentiableOp.h.inc"

namespace mlir::hop {

template <typename OpT, auto PullBack, auto PushForward>
struct RuleModel
    : DifferentiableOp::ExternalModel<RuleModel<OpT, PullBack, PushForward>,
                                      OpT> {
  bool hasZeroDerivative(Operation *) const { return false; }

  LogicalResult pullBack(Operation *op, ReverseSweep &sweep) const {
    if constexpr (std::is_void_v<decltype(PullBack(OpT(), sweep))>) {
      PullBack(cast<OpT>(op), sweep);
      return success();
    } else {
      return PullBack(cast<OpT>(op), sweep);
    }
  }

  LogicalResult pushForward(Operation *op, ForwardSweep &sweep) const {
    if constexpr (std::is_same_v<decltype(PushForward(OpT(), sweep)), Value>) {
      sweep.setTangent(op->getResult(0), PushForward(cast<OpT>(op), sweep));
      return success();
    } else {
      return PushForward(cast<OpT>(op), sweep);
    }
  }
};

template <typename OpT>
struct ZeroModel : DifferentiableOp::ExternalModel<ZeroModel<OpT>, OpT> {
  bool hasZeroDerivative(Operation *) const { return true; }
  LogicalResult pullBack(Operation *, ReverseSweep &) const {
    return success();
  }
  LogicalResult pushForward(Operation *, ForwardSweep &) const {
    return success();
  }
};

/// Each rule takes the op and a sweep, and returns a LogicalResult if it can
/// fail. Otherwise `PushForward` returns the tangent of the only result.
template <typename OpT, auto PullBack, auto PushForward>
void attachRule(MLIRContext &context) {
  OpT::template attachInterface<RuleModel<OpT, PullBack, PushForward>>(context);
}

/// The forward rule of an op that is linear in its floats: the op itself.
Value applyToTangents(Operation *op, ForwardSweep &sweep);

template <typename OpT, auto PullBack>
void attachLinearRule(MLIRContext &context) {
  attachRule<OpT, PullBack, applyToTangents>(context);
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
void attachCustomJvpRule(MLIRContext &context);

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_DIFFERENTIABLEOP_H
