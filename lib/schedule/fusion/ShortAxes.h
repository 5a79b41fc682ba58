//===- ShortAxes.h - Unrolls the coordinates of pairs -----------*- C++ -*-===//

#ifndef HOP_LIB_SCHEDULE_FUSION_SHORTAXES_H
#define HOP_LIB_SCHEDULE_FUSION_SHORTAXES_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// Rewrites each reduction of an outer expression whose last axis is short, so
/// that each position along that axis is a tensor of its own.
void unrollShortAxes(func::FuncOp function);

} // namespace mlir::hop

#endif // HOP_LIB_SCHEDULE_FUSION_SHORTAXES_H
