//===- Batcher.h - Copies ops with one more, leading, axis ------*- C++ -*-===//
//
// Applies the batching rules: along rows for vmap, and along time for fission.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_TRANSFORMS_BATCHING_BATCHER_H
#define HOP_LIB_TRANSFORMS_BATCHING_BATCHER_H

#include "dialects/hop/Batch.h"

namespace mlir::hop {

class Batcher : public Batch {
public:
  using Batch::Batch;

  /// Copies `op`, which has no regions, and binds its result. Fails if an
  /// extent of the result would differ within the batch.
  LogicalResult batchOp(Operation *op);

  /// Copies any `op` into a scan over the batch, and binds its results. Each
  /// row then runs nothing but what it would run alone.
  void mapRows(Operation *op);

  /// Between a batched value and the form that ops compute and loops carry.
  Value toStored(Value batched);
  Value fromStored(Value stored);

  /// Whether the stored form has the batch as its last dimension, so that a
  /// vector holds one element of several rows. Values are still bound with the
  /// batch first, and the transposes between two ops cancel.
  bool storesBatchLast = false;

private:
  Value batchElementwise(Operation *op);
  /// Null for an op that only has a rule for a leading batch.
  Value batchAlongLastDim(Operation *op);
  Value multiplyAlongLastDim(Value lhs, Value rhs);
  SmallVector<Value> lookupStored(ValueRange originals);
};

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_BATCHING_BATCHER_H
