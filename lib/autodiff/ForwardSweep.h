//===- ForwardSweep.h - Adds tangents to a block ----------------*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_FORWARDSWEEP_H
#define HOP_LIB_AUTODIFF_FORWARDSWEEP_H

#include "dialects/hop/TensorBuilder.h"
#include "lib/autodiff/Activity.h"

namespace mlir::hop {

/// Runs the forward rules of a function's ops, from the first to the last. Each
/// builds its tangents straight after its op. A value that is not active has
/// no tangent, and so costs nothing.
class ForwardSweep {
public:
  using Values = SmallVector<Value>;

  ForwardSweep(Operation *root, Activity activity)
      : builder(root), activity(std::move(activity)) {}
  ForwardSweep(const ForwardSweep &) = delete;
  ~ForwardSweep();

  TensorBuilder &getBuilder() { return builder; }
  const Activity &getActivity() const { return activity; }

  /// Null if the tangent is 0.
  Value getTangent(Value primal) const { return tangents.lookup(primal); }
  Value getTangentOrZeros(Value primal);
  void setTangent(Value primal, Value tangent) { tangents[primal] = tangent; }

  /// Runs the rules of `ops`. On failure it has emitted a diagnostic.
  LogicalResult run(ArrayRef<Operation *> ops);

  /// The positions among `values` of those that are active.
  SmallVector<unsigned> findActive(ValueRange values) const;
  /// `primals`, and then the tangents of those at `active`.
  Values withTangents(ValueRange primals, ArrayRef<unsigned> active);
  /// The reverse: makes the first of `joined` replace `primals`, and the rest
  /// their tangents.
  void replace(ValueRange primals, ArrayRef<unsigned> active,
               ValueRange joined);

  /// Moves the ops of `block`, whose arguments have been replaced, to the
  /// builder, and runs their rules. Gives what the block yields.
  OperandRange takeOps(Block *block);
  /// For an op whose regions and results `copy` has taken over. Fails if a rule
  /// in those regions has.
  LogicalResult retire(Operation *op, Operation *copy);

private:
  LogicalResult runRule(Operation *op);

  TensorBuilder builder;
  Activity activity;
  DenseMap<Value, Value> tangents;
  /// They go last, so that no new value takes the address of an active one.
  SmallVector<Operation *> retired;
  bool hasFailed = false;
};

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_FORWARDSWEEP_H
