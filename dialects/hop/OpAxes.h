//===- OpAxes.h - Which dimensions of an op are one axis --------*- C++ -*-===//
//
// Describes an op as einsum would: a matmul is `mk,kn->mn` with `k` summed.
// Extent tracing, the check that extents agree, and the axis analysis all read
// this one description.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_DIALECTS_HOP_OPAXES_H
#define HOP_DIALECTS_HOP_OPAXES_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// How an op treats the elements along an axis.
enum class AxisRole : uint8_t {
  /// Each position is computed from that position alone.
  Parallel,
  /// The positions are added up.
  Summed,
  /// Anything else: moved, flipped, counted, or reduced another way.
  Mixed,
};

/// One dimension of an operand or a result.
struct DimRef {
  Value value;
  int64_t dim;

  bool operator==(const DimRef &) const = default;
};

/// Dimensions that must have one extent, and what the op does along them.
struct OpAxis {
  AxisRole role = AxisRole::Parallel;
  /// Positions in the op's operand list, each with its dimension.
  SmallVector<std::pair<unsigned, int64_t>, 2> operandDims;
  /// The dimension of the result, if the axis reaches it.
  std::optional<int64_t> resultDim;
  /// The operand that gives the extent of a `?` that the op itself makes.
  Value extent;
};

/// The axes of an op that has no regions. Every dimension of every tensor
/// operand, and of the result, is in exactly one.
SmallVector<OpAxis> getOpAxes(Operation *op);

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_OPAXES_H
