//===- ReverseSweep.h - Visits a block backwards ----------------*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_REVERSESWEEP_H
#define HOP_LIB_AUTODIFF_REVERSESWEEP_H

#include "lib/autodiff/Activity.h"
#include "lib/autodiff/Adjoint.h"

namespace mlir::hop {

/// What the sweeps over one function share.
struct Differentiation {
  /// Stands where the next op of the backward pass goes.
  TensorBuilder builder;
  Activity activity;
  /// Loops, each with a copy that also saves its carries. The copies take over
  /// at the end, since adjoints refer to the originals' results until then.
  SmallVector<std::pair<Operation *, Operation *>> replacements = {};
};

/// Holds the adjoints of one block's values, and of those that it captures,
/// while the derivative rules of its ops run from the last to the first.
class ReverseSweep {
public:
  using Values = SmallVector<Value>;

  explicit ReverseSweep(Differentiation &shared) : shared(shared) {}
  /// A sweep, with no adjoints yet, for a region of the op in hand.
  ReverseSweep nest() const { return ReverseSweep(shared); }

  TensorBuilder &getBuilder() const { return shared.builder; }
  bool isActive(Value value) const { return shared.activity.isActive(value); }
  /// Those of `values` whose counterpart among `deciders` is active.
  Values whereActive(ValueRange values, ValueRange deciders) const;
  Values getActiveCaptures(Operation *op) const {
    return shared.activity.getActiveCaptures(op);
  }

  const Activity &getActivity() const { return shared.activity; }

  /// Adds to the adjoint of `primal`, if it is active.
  void add(Value primal, Value cotangent);
  /// Pairs up two lists, and skips null cotangents.
  void add(ValueRange primals, ArrayRef<Value> cotangents);
  void addPart(Value primal, Adjoint::Slice slice);
  void addPart(Value primal, Adjoint::Update update);

  bool hasAdjoint(Value primal) const { return adjoints.contains(primal); }
  /// Removes the adjoint of `primal` and returns it; zeros if there is none.
  Value take(Value primal);
  Values take(ValueRange primals);
  /// Like `take`, with null in place of zeros.
  Values takeIfAny(ValueRange primals);

  /// Runs the rules of `ops`, last first.
  LogicalResult run(ArrayRef<Operation *> ops);
  /// Computes `block` again, from `arguments`, and runs the rules of the copy.
  /// `cotangents` has an entry, perhaps null, for each value that it yields.
  LogicalResult runOnCopy(Block *block, ValueRange arguments,
                          ArrayRef<Value> cotangents);

  /// The cotangents of `inputs`, by the rules of `ops`, in which nothing else
  /// is active. `cotangents` has an entry, perhaps null, for each of `outputs`.
  FailureOr<Values> runApart(ArrayRef<Operation *> ops, ValueRange inputs,
                             ValueRange outputs, ArrayRef<Value> cotangents);

  /// The first results of `copy` will replace those of `original`.
  void replaceLater(Operation *original, Operation *copy) {
    shared.replacements.emplace_back(original, copy);
  }

private:
  Differentiation &shared;
  DenseMap<Value, Adjoint> adjoints;
};

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_REVERSESWEEP_H
