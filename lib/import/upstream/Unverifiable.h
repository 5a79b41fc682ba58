//===- Unverifiable.h - Ops that crash upstream's verifiers -----*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_UPSTREAM_UNVERIFIABLE_H
#define HOP_LIB_IMPORT_UPSTREAM_UNVERIFIABLE_H

#include "mlir/IR/Operation.h"

namespace mlir::hop {

/// Checks what MLIR 22's verifiers take for granted of the ops in `root`, which
/// has just been parsed. It also drops the maps that linalg caches on an op.
LogicalResult checkVerifiable(Operation *root);

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_UPSTREAM_UNVERIFIABLE_H
