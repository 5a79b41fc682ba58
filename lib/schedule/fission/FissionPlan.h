//===- FissionPlan.h - What leaves a scan, and to which side ----*- C++ -*-===//

#ifndef HOP_LIB_SCHEDULE_FISSION_FISSIONPLAN_H
#define HOP_LIB_SCHEDULE_FISSION_FISSIONPLAN_H

#include "lib/schedule/fission/StepAnalysis.h"

namespace mlir::hop {

/// Every op and value in it belongs to the scan's body.
struct FissionPlan {
  /// The ops to batch ahead of the loop and after it. The cheap ones among them
  /// are also left inside, for whatever still reads them there.
  DenseSet<Operation *> before, after;
  /// The results of `before` that the loop reads as inputs.
  SetVector<Value> precomputed;
  /// What `after` reads from the loop, which must therefore stack it.
  SetVector<Value> stacked;
  /// The results of `after` that only it computes.
  DenseSet<Value> deferred;
  /// The terms of accumulators that are summed after the loop.
  DenseSet<OpOperand *> deferredTerms;
  SmallVector<Accumulator> accumulators;

  /// The memory that the batched values take for each step.
  int64_t bytesPerStep = 0;
  /// The fewest rows that a step gives to any batched product; 0 if none moves.
  int64_t rowsPerStep = 0;
  /// Whether that is an estimate, since a product has a `?`.
  bool hasOpenRows = false;
  /// The largest matrix that the rows of a batched product all read or add to.
  double reusedBytes = 0;

  bool isEmpty() const { return rowsPerStep == 0; }
};

FissionPlan planFission(ScanOp scan);

} // namespace mlir::hop

#endif // HOP_LIB_SCHEDULE_FISSION_FISSIONPLAN_H
