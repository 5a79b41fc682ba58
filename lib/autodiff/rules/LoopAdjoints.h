//===- LoopAdjoints.h - What a backward loop carries ------------*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_RULES_LOOPADJOINTS_H
#define HOP_LIB_AUTODIFF_RULES_LOOPADJOINTS_H

#include "dialects/hop/Loops.h"
#include "lib/autodiff/ReverseSweep.h"

namespace mlir::hop {

/// The carries that need a derivative, in the body or after the loop.
SmallVector<unsigned> findActiveCarries(Loop loop, const Activity &activity);

/// The carries of the backward loop of a scan or a while loop: the adjoint of
/// each active carry, and then the running adjoint of each captured value.
class LoopAdjoints {
public:
  using Values = SmallVector<Value>;

  LoopAdjoints(ReverseSweep &sweep, Loop loop);

  /// Takes the adjoints that the backward loop starts from.
  Values takeInits();

  /// Builds one backward step, from the loop's `carried` adjoints and the
  /// `arguments` that the forward step had. `outputs` has a cotangent, or null,
  /// for each of a scan's outputs. Returns the next `carried`, and then the
  /// cotangent of each active slice.
  Values buildStep(ValueRange carried, ValueRange arguments,
                   ArrayRef<Value> outputs);

  /// Hands the backward loop's final carries to the enclosing sweep. Fails if
  /// the step did.
  LogicalResult finish(ValueRange carried);

private:
  ReverseSweep &sweep;
  Loop loop;
  SmallVector<unsigned> activeCarries;
  Values captures;
  LogicalResult status = success();
};

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_RULES_LOOPADJOINTS_H
