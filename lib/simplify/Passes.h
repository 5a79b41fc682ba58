//===- Passes.h - Simplification --------------------------------*- C++ -*-===//

#ifndef HOP_LIB_SIMPLIFY_PASSES_H
#define HOP_LIB_SIMPLIFY_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/simplify/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_SIMPLIFY_PASSES_H
