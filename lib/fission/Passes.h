//===- Passes.h - Batching products over time -------------------*- C++ -*-===//

#ifndef HOP_LIB_FISSION_PASSES_H
#define HOP_LIB_FISSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/fission/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_FISSION_PASSES_H
