//===- Passes.h - From Hop's ops to upstream dialects -----------*- C++ -*-===//

#ifndef HOP_BACKENDS_UPSTREAM_PASSES_H
#define HOP_BACKENDS_UPSTREAM_PASSES_H

#include "dialects/hop/HopOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "backends/upstream/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_BACKENDS_UPSTREAM_PASSES_H
