//===- Activity.h - Which values carry a gradient ---------------*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_ACTIVITY_H
#define HOP_LIB_AUTODIFF_ACTIVITY_H

#include "dialects/hop/HopOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::hop {

/// A value is active if it lies on a path of floats from an input to an output.
/// A path may go round a loop, from what the body yields to its carry, any
/// number of times, so this is the fixed point over the carries.
class Activity {
public:
  Activity(ValueRange inputs, ValueRange outputs);

  bool isActive(Value value) const { return active.contains(value); }

  /// The outer values that get a gradient through the regions of `op`.
  SmallVector<Value> getActiveCaptures(Operation *op) const;

  /// Fails, with a diagnostic, if `op` has a rule of the user's own and
  /// captures an active value.
  LogicalResult checkCaptures(Operation *op) const;

  /// Makes the copy of each active value active too.
  void extendToCopies(const IRMapping &copies);

private:
  DenseSet<Value> active;
};

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_ACTIVITY_H
