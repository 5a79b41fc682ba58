//===- Decompose.h - Ops in terms of simpler ones ---------------*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_DECOMPOSE_DECOMPOSE_H
#define HOP_LIB_TRANSFORMS_DECOMPOSE_DECOMPOSE_H

#include "mlir/IR/Operation.h"

namespace mlir::hop {

/// Replaces a `hop.custom_vjp` or a `hop.custom_jvp` with its computation.
void dropCustomRule(Operation *op);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_DECOMPOSE_DECOMPOSE_H
