//===- Passes.h - Admits a program from outside -----------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_PASSES_H
#define HOP_LIB_IMPORT_PASSES_H

#include "dialects/hop/HopOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/import/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_PASSES_H
