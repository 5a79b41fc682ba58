//===- UndoLog.h - Restores a carry that is updated in place ----*- C++ -*-===//
//
// Where a backward step needs the whole of a buffer of which each forward step
// changes a part, stacking the buffer would be quadratic. The backward scan
// carries it instead, from its final value, and puts back what each step
// overwrote.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_PARTITION_UNDOLOG_H
#define HOP_LIB_PARTITION_UNDOLOG_H

#include "dialects/hop/TensorBuilder.h"

namespace mlir::hop {

/// The updates that turn carry `carry` of `scan` into its next value, perhaps
/// under conds. Empty if anything else changes it.
SmallVector<DynamicUpdateSliceOp> findUpdates(ScanOp scan, unsigned carry);

/// Gives the backward step's copy of a forward value. It is told whether that
/// is an overwritten slice, or else a position or a predicate.
using ReadSavedFn = function_ref<Value(Value forward, bool isSlice)>;

/// Builds the value that the carry had before a step, from the one `after` it.
/// `body` is the forward scan's, and findUpdates has found updates in it.
Value buildUndo(TensorBuilder &b, Block *body, unsigned carry, Value after,
                ReadSavedFn readSaved);

} // namespace mlir::hop

#endif // HOP_LIB_PARTITION_UNDOLOG_H
