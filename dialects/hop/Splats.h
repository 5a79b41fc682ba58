//===- Splats.h - Tensors whose elements are one constant -------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_SPLATS_H
#define HOP_DIALECTS_HOP_SPLATS_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// The constant that every element of `value` is, or null. It may be written as
/// a splat `arith.constant`, as a broadcast of one, or as a scalar.
TypedAttr getSplatValue(Value value);

/// Whether every element is 0, of either sign.
bool isZeroSplat(Value value);
bool isOneSplat(Value value);

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_SPLATS_H
