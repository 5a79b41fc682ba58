//===- BatchedValues.h - Which values differ from row to row ----*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_BATCHING_BATCHEDVALUES_H
#define HOP_LIB_TRANSFORMS_BATCHING_BATCHEDVALUES_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// The values that depend on `mapped`, through data or through control. A
/// carry is among them if it is on any trip. The search ends with the block
/// whose arguments `mapped` are.
DenseSet<Value> findBatchedValues(ValueRange mapped);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_BATCHING_BATCHEDVALUES_H
