//===- Liveness.h - Which values of a loop are needed -----------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_LIVENESS_H
#define HOP_DIALECTS_HOP_LIVENESS_H

#include "dialects/hop/Loops.h"

namespace mlir::hop {

/// The values that a loop's used results and its side effects depend on. It
/// follows each result of a nested loop or cond on its own.
class Liveness {
public:
  explicit Liveness(Loop loop);

  bool isLive(Value value) const { return live.contains(value); }

private:
  void mark(Value value);
  void markCommonInputs(Operation *op);
  void markIfEffectful(Operation *op);
  void visit(OpResult result);
  void visit(Value value);

  Operation *root;
  DenseSet<Value> live;
  SmallVector<Value> worklist;
};

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_LIVENESS_H
