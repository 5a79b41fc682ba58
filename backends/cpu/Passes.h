//===- Passes.h - Passes of the CPU back end --------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CPU_PASSES_H
#define HOP_BACKENDS_CPU_PASSES_H

#include "dialects/hop/HopOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

/// Whether `tensor` is a constant, or an argument with known elements, as seen
/// through transposes, slices, flips and reshapes.
bool isViewOfConstant(Value tensor);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "backends/cpu/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_BACKENDS_CPU_PASSES_H
