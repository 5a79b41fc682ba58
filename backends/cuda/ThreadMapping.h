//===- ThreadMapping.h - Which thread does which point ----------*- C++ -*-===//
//
// In a stage that is not tiled, the outputs are numbered in row-major order and
// dealt round to groups of `lanes` neighbouring threads. The lanes of a group
// share the terms of one reduction, and the first lane writes the result.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_CUDA_THREADMAPPING_H
#define HOP_BACKENDS_CUDA_THREADMAPPING_H

#include "dialects/hop/KernelOps.h"

namespace mlir::hop::cuda {

/// A power of two: at most a warp, for a stage of an instance.
int64_t getLanesInTeam(StageOp stage, int64_t teamThreads);

/// How a stage outside all instances is spread over a grid.
struct GridMapping {
  int64_t blockThreads = 256;
  /// A power of two up to a warp, or the whole block.
  int64_t lanes = 1;
};
GridMapping getGridMapping(StageOp stage, int64_t multiprocessors);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_THREADMAPPING_H
