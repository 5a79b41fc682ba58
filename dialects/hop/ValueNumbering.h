//===- ValueNumbering.h - Which values are always equal ---------*- C++ -*-===//
//
// CSE cannot see that two counters are equal, since each is computed from its
// own past. This assumes that carries with one init are equal, and withdraws
// the assumption wherever the next values then differ.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_DIALECTS_HOP_VALUENUMBERING_H
#define HOP_DIALECTS_HOP_VALUENUMBERING_H

#include "dialects/hop/Loops.h"

namespace mlir::hop {

class ValueNumbering {
public:
  /// Numbers the ops directly in the regions of `ops`, which are one loop or
  /// cond, or several of a kind that run in step.
  explicit ValueNumbering(ArrayRef<Operation *> ops);

  /// The first value that is known to equal `value`.
  Value getLeader(Value value) const { return leaders.lookup_or(value, value); }

private:
  void numberRegions(ArrayRef<Operation *> ops);
  void number(Operation *op);
  bool areEquivalent(Operation *lhs, Operation *rhs) const;

  DenseMap<Value, Value> leaders;
  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> opsByHash;
};

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_VALUENUMBERING_H
