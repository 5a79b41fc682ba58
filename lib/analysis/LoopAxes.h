//===- LoopAxes.h - The axes of a loop --------------------------*- C++ -*-===//
//
// An axis is a set of dimensions, across all the values in a loop, that the ops
// tie together, such as the batch of an RNN.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_ANALYSIS_LOOPAXES_H
#define HOP_LIB_ANALYSIS_LOOPAXES_H

#include "dialects/hop/HopOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::hop {

enum class AxisKind : uint8_t {
  /// No op mixes elements along it.
  Independent,
  /// Only sums do, and nothing but further sums reads those.
  Reducing,
  Coupled,
};

struct LoopAxis {
  AxisKind kind = AxisKind::Independent;
  int64_t extent = 0;
  /// The element operations, in the whole loop, of the ops that have this axis.
  double work = 0;

  /// The dimension that is this axis, in each value of the loop that has it.
  llvm::MapVector<Value, int64_t> innerDims;
  /// The same for values from outside. Each use stands alone, since a weight
  /// may be read along one axis here and another there.
  llvm::MapVector<OpOperand *, int64_t> outerDims;

  /// Values of which an instance has only its own share of a sum.
  SetVector<Value> partialSums;
  /// Whole values that are added to a partial sum, which only one instance may
  /// therefore count.
  SetVector<OpOperand *> countedOnce;
};

struct LoopAxes {
  SmallVector<LoopAxis, 0> axes;
  /// An estimate of the element operations in the whole loop.
  double work = 0;
};

/// `loop` is a scan or a while loop on tensors.
LoopAxes analyzeAxes(Operation *loop);

/// The steps of `scan` as an axis, if no step reads what another has computed.
/// Its only carries may be running sums that the compiler made.
std::optional<LoopAxis> getStepAxis(ScanOp scan);

} // namespace mlir::hop

#endif // HOP_LIB_ANALYSIS_LOOPAXES_H
