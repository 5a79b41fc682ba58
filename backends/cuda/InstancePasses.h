//===- InstancePasses.h - The passes that depend on the device --*- C++ -*-===//
//
// In hop-opt they take the default `DeviceLimits`.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_CUDA_INSTANCEPASSES_H
#define HOP_BACKENDS_CUDA_INSTANCEPASSES_H

#include "backends/cuda/Passes.h"
#include "backends/cuda/runtime/DeviceLimits.h"

namespace mlir::hop::cuda {

/// `scope` is the name of the scope to prefer, or empty.
std::unique_ptr<Pass> createChooseScopesPass(const DeviceLimits &limits,
                                             StringRef scope);
std::unique_ptr<Pass> createTileStagesPass(const DeviceLimits &limits);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_INSTANCEPASSES_H
