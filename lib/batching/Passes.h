//===- Passes.h - Mapping a function over a batch ---------------*- C++ -*-===//

#ifndef HOP_LIB_BATCHING_PASSES_H
#define HOP_LIB_BATCHING_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/batching/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_BATCHING_PASSES_H
