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

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_THREADMAPPING_H
