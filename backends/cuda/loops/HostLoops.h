//===- HostLoops.h - Loops that do not become instances ---------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_LOOPS_HOSTLOOPS_H
#define HOP_BACKENDS_CUDA_LOOPS_HOSTLOOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::hop::cuda {

/// A unit attribute on a loop that is to stay outside `hop.parallel`.
inline constexpr StringLiteral kOnHostAttr = "hop.on_host";
/// With this as well, no step reads what another writes.
inline constexpr StringLiteral kIndependentStepsAttr = "hop.independent_steps";

/// Makes each step of `loop` kernels and cuBLAS calls of its own.
void leaveToHost(Operation *loop);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_LOOPS_HOSTLOOPS_H
