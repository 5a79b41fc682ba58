//===- StageLoops.h - A stage, shared between threads -----------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_STAGELOOPS_H
#define HOP_BACKENDS_CUDA_STAGELOOPS_H

#include "backends/codegen/LoopNest.h"
#include "backends/cuda/KernelBuilder.h"

namespace mlir::hop::cuda {

/// The threads that share a stage.
enum class Scope { Block, Grid };

/// The number of points of `nest`, not counting its reduced dimensions.
Value countOutputs(CodeBuilder &b, const LoopNest &nest);

/// Emits each thread's part of `nest`, as ThreadMapping.h lays it out.
void emitStageLoops(CodeBuilder &b, KernelBuilder &kernel, const LoopNest &nest,
                    Scope scope, int64_t lanes);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_STAGELOOPS_H
