//===- Extents.h - Where a '?' comes from -----------------------*- C++ -*-===//
//
// A `?` never depends on data: it is an extent of a function argument, or index
// arithmetic on such extents. So it can be had without computing its tensor.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_DIALECTS_HOP_EXTENTS_H
#define HOP_DIALECTS_HOP_EXTENTS_H

#include "dialects/hop/OpAxes.h"

#include <variant>

namespace mlir::hop {

/// Follows a `?` back to the index value that gave it, or else to a dimension
/// that cannot be followed further, such as a function argument's.
std::variant<Value, DimRef> traceExtent(DimRef dimension);

/// The extent of a dimension, as a constant or as an index that is available at
/// the builder's insertion point.
OpFoldResult materializeExtent(OpBuilder &builder, Location loc,
                               DimRef dimension);

/// Replaces the `tensor.dim` of a computed tensor with the extent's source.
LogicalResult resolveDimOp(tensor::DimOp op, PatternRewriter &rewriter);

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_EXTENTS_H
