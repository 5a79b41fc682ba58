//===- Vmap.h - Maps a function over a batch --------------------*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_BATCHING_VMAP_H
#define HOP_LIB_TRANSFORMS_BATCHING_VMAP_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

struct VmapOptions {
  /// For each argument, the position of the batch in its new type, or nothing
  /// if all rows share it. Empty means 0 for all.
  SmallVector<std::optional<int64_t>> argumentAxes;
  /// For each result, the position of the batch. Empty means 0 for all.
  SmallVector<int64_t> resultAxes;
  /// The number of rows. A `?` is read from the first mapped argument.
  int64_t batchExtent = ShapedType::kDynamic;
  /// The results that must be the same for all rows, and get no batch axis.
  SmallVector<int64_t> sharedResults = {};
};

/// Makes the prepared `function` compute, for each row, what it computed
/// before. It can be applied to its own output, and before or after
/// differentiation. On failure it has emitted a diagnostic, and the function
/// computes what it did.
LogicalResult vectorize(func::FuncOp function, const VmapOptions &options);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_BATCHING_VMAP_H
