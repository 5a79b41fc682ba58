//===- GatherInputs.h - Dense copies of strided inputs ----------*- C++ -*-===//

#ifndef HOP_BACKENDS_CPU_GATHERINPUTS_H
#define HOP_BACKENDS_CPU_GATHERINPUTS_H

#include "backends/cpu/Tiling.h"

namespace mlir::hop {

/// Copies the inputs that `tiling` names to the stack of the current function,
/// and makes `nest` read the copies.
void gatherInputs(CodeBuilder &b, LoopNest &nest, const Tiling &tiling);

} // namespace mlir::hop

#endif // HOP_BACKENDS_CPU_GATHERINPUTS_H
