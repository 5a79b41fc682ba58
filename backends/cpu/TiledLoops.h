//===- TiledLoops.h - Emits a stage as vector loops -------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CPU_TILEDLOOPS_H
#define HOP_BACKENDS_CPU_TILEDLOOPS_H

#include "backends/cpu/Tiling.h"

namespace mlir::hop {

/// Emits `nest` for one thread.
void emitTiledLoops(CodeBuilder &b, const LoopNest &nest, const Tiling &tiling);

} // namespace mlir::hop

#endif // HOP_BACKENDS_CPU_TILEDLOOPS_H
