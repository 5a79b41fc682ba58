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

/// The index value that gave an extent, or else a dimension that cannot be
/// followed further, such as a function argument's.
using ExtentSource = std::variant<Value, DimRef>;

/// Follows a `?` back to its source.
ExtentSource traceExtent(DimRef dimension);

/// The source of the length of `scan`, which must be a `?`. A `tensor.dim` is
/// given as the dimension that it reads, so that equal lengths compare equal.
ExtentSource traceLength(ScanOp scan);

/// Visits `index` and the values that it is computed from, each once. `visit`
/// advances to go on to the operands of a value's op, and skips to go no
/// further there. Returns whether it never interrupted.
bool walkArithmetic(Value index, function_ref<WalkResult(Value)> visit);

/// The extent of a dimension, as a constant or as an index that is available at
/// the builder's insertion point.
OpFoldResult materializeExtent(OpBuilder &builder, Location loc,
                               DimRef dimension);

/// Replaces the `tensor.dim` of a computed tensor with the extent's source.
LogicalResult resolveDimOp(tensor::DimOp op, PatternRewriter &rewriter);

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_EXTENTS_H
