//===- Passes.h - Passes of the CUDA back end -------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_PASSES_H
#define HOP_BACKENDS_CUDA_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "backends/cuda/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_BACKENDS_CUDA_PASSES_H
