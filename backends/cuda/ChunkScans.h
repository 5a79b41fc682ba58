//===- ChunkScans.h - Associative scans in parallel -------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_CHUNKSCANS_H
#define HOP_BACKENDS_CUDA_CHUNKSCANS_H

#include "backends/cuda/runtime/DeviceLimits.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop::cuda {

std::unique_ptr<Pass> createChunkScansPass(const DeviceLimits &limits);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_CHUNKSCANS_H
