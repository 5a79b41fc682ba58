//===- Associative.h - Scans whose steps may be regrouped -------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_ASSOCIATIVE_H
#define HOP_DIALECTS_HOP_ASSOCIATIVE_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// An integer on a scan that comes from `associativeScan`, or from its
/// gradient. It allows results that differ by rounding from those of the plain
/// loop.
///
/// If it is positive, and the scan still has that many carries and inputs, then
/// the next carries are an associative function of the carries and the slices.
/// With 0, a pass must find for itself how steps combine.
inline constexpr StringLiteral kAssociativeAttr = "hop.associative";

inline void markAssociative(Operation *scan, int64_t elements) {
  scan->setAttr(kAssociativeAttr, Builder(scan).getI64IntegerAttr(elements));
}

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_ASSOCIATIVE_H
