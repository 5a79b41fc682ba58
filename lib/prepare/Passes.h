//===- Passes.h - Admits a program from outside -----------------*- C++ -*-===//

#ifndef HOP_LIB_PREPARE_PASSES_H
#define HOP_LIB_PREPARE_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/prepare/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_PREPARE_PASSES_H
