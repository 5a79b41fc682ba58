//===- SplitLoop.h - Rewrites a loop as instances ---------------*- C++ -*-===//

#ifndef HOP_LIB_SCHEDULE_INSTANCES_SPLITLOOP_H
#define HOP_LIB_SCHEDULE_INSTANCES_SPLITLOOP_H

#include "dialects/hop/KernelOps.h"
#include "lib/analysis/LoopAxes.h"

namespace mlir::hop {

/// `count` parts of an independent or reducing axis. All but the last have one
/// size, which is a multiple of `granule`.
struct AxisSplit {
  const LoopAxis *axis = nullptr;
  int64_t count = 1;
  int64_t granule = 1;
  /// A `?` gets fewer parts at a call where they would be smaller than this.
  int64_t leastPart = 1;

  /// The size of the first part of an axis of `extent`.
  int64_t getPart(int64_t extent) const {
    return llvm::divideCeilSigned(extent, count * granule) * granule;
  }
  bool isEven() const {
    return ShapedType::isStatic(axis->extent) &&
           getPart(axis->extent) * count == axis->extent;
  }
};

/// Puts `loop` inside one `hop.parallel` for each of `splits`, the first
/// outermost, with nothing between them; and returns that one. With no split,
/// the loop becomes a single instance. An uneven split must be the only one,
/// and its axis must come from outside the loop.
ParallelOp splitLoop(Operation *loop, ArrayRef<AxisSplit> splits);

/// For an explanation, before `splitLoop`: `4, each with 2 of the 8 ...`.
std::string describeSplits(Operation *loop, ArrayRef<AxisSplit> splits);

} // namespace mlir::hop

#endif // HOP_LIB_SCHEDULE_INSTANCES_SPLITLOOP_H
