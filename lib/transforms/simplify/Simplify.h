//===- Simplify.h - Tidies the IR between phases ----------------*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
#define HOP_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H

#include "mlir/IR/Operation.h"

namespace mlir::hop {

class ScanOp;

/// Folds, removes dead and repeated work, and merges equal loops in the regions
/// of `root`, until nothing changes. No op moves to where it would run when it
/// did not before, so gradients are preserved as well as values.
void canonicalize(Operation *root);

/// As `canonicalize`, and hoists invariants out of loops. Use it only on what
/// will not be differentiated: the derivative of a hoisted op that was not to
/// run can be 0 * inf.
void simplify(Operation *root);

/// Canonicalizes `root` if it selects between a tensor and an update of it, so
/// that only the window is selected. A derivative or a batching rule would hide
/// that the two are related.
void narrowMaskedUpdates(Operation *root);

/// Whether `op` may run where it was not to, on whatever operands. Every op is
/// total, but a while_loop may never end, and `in_bounds` may hold only where
/// the op stands.
bool maySpeculate(Operation *op);

/// Replaces two scans of one block by one that takes a step of each, where
/// `first` was. It gives null, and changes nothing, if their lengths may differ
/// or if `second` needs `first`. Run it after differentiation.
ScanOp mergeIndependentScans(ScanOp first, ScanOp second);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
