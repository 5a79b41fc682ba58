//===- Passes.h - Turns tensors into strided buffers ------------*- C++ -*-===//

#ifndef HOP_LIB_LAYOUT_PASSES_H
#define HOP_LIB_LAYOUT_PASSES_H

#include "dialects/hop/HopOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/layout/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_LAYOUT_PASSES_H
