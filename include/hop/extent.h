//===- extent.h - Extents that are computed from others ---------*- C++ -*-===//

#ifndef HOP_EXTENT_H
#define HOP_EXTENT_H

#include "hop/tensor.h"

namespace hop {

/// The extent that is worth `count`, an i64 of rank 0 that integer arithmetic
/// has made of extents and constants:
///
///     zeros({asExtent(asTensor(x.extent(0)) * x.extent(1) - 1)})
///
/// Throws Error if `count` depends on anything else, since every shape is known
/// before a call runs. A call checks that it is not negative.
HOP_API Extent asExtent(const Operand &count);

} // namespace hop

#endif // HOP_EXTENT_H
