//===- Passes.h - Checkpointing ---------------------------------*- C++ -*-===//

#ifndef HOP_LIB_CHECKPOINT_PASSES_H
#define HOP_LIB_CHECKPOINT_PASSES_H

#include "lib/checkpoint/Checkpoint.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/checkpoint/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_CHECKPOINT_PASSES_H
