//===- RowsInPlace.h - Rows that change little, in place --------*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_BATCHING_ROWSINPLACE_H
#define HOP_LIB_TRANSFORMS_BATCHING_ROWSINPLACE_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// Makes `scan`, which has no carries, carry each large input that its steps
/// give back with few changes. For a gradient, it also captures those of which
/// they read only windows. Returns whether it replaced `scan`.
bool updateRowsInPlace(ScanOp scan, bool forGradient);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_BATCHING_ROWSINPLACE_H
