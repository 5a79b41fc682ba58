//===- Autodiff.h - Differentiation, in both modes --------------*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_AUTODIFF_H
#define HOP_LIB_AUTODIFF_AUTODIFF_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// Where the cotangents of the results come from.
enum class DifferentiateMode : uint8_t {
  /// The function gains an argument for each float result, after its own.
  Vjp,
  /// Ones for the first result and nothing for the others, which gives the
  /// gradient of the first result's sum.
  Grad,
};

struct DifferentiateOptions {
  /// The positions of the arguments to differentiate in. Empty means every
  /// float argument.
  SmallVector<unsigned> wrt;
  DifferentiateMode mode = DifferentiateMode::Vjp;
};

/// Makes `function` return its results and then one gradient for each of `wrt`,
/// in that order. It can be applied to its own output. On failure it has
/// emitted a diagnostic, and the function is not fit for use.
LogicalResult differentiate(func::FuncOp function,
                            const DifferentiateOptions &options);

/// Forward mode. Makes `function` take a tangent for each of `wrt` after its
/// own arguments, and return the tangent of each float result after its own
/// results. An empty `wrt`, and failure, are as for `differentiate`.
LogicalResult differentiateForward(func::FuncOp function,
                                   ArrayRef<unsigned> wrt);

/// The arguments that `wrt` names. Fails, with a diagnostic, unless `function`
/// can be differentiated in them.
FailureOr<SmallVector<Value>> getVariables(func::FuncOp function,
                                           ArrayRef<unsigned> wrt);

/// Erases the callbacks without results from `root`, which repeats work that
/// has made them already. Those in derivative rules stay.
void dropCallbacks(Operation *root);

/// Attaches the derivative rules to the ops of hop, arith and math.
void registerDerivativeRules(DialectRegistry &registry);

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_AUTODIFF_H
