//===- Cost.h - Estimates of size and work ----------------------*- C++ -*-===//
//
// Only speed depends on these.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_ANALYSIS_COST_H
#define HOP_LIB_ANALYSIS_COST_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// On a CPU, LLVM turns a buffer of a few vectors into registers.
inline constexpr int64_t kRegisterBufferBytes = 256;

/// What every `?` is taken for in the function that holds `op`: its
/// `hop.typical_extent`, or 256.
int64_t getTypicalExtent(Operation *op);

inline int64_t estimateExtent(Operation *op, int64_t extent) {
  return ShapedType::isStatic(extent) ? extent : getTypicalExtent(op);
}

double estimateElements(Operation *op, ArrayRef<int64_t> shape);
/// A scalar is one element.
double estimateElements(Value value);
double estimateBytes(Value value);

/// `value`, or what it is a broadcast of.
Value getStored(Value value);

/// The trips of a scan or a while loop.
double estimateTrips(Operation *loop);
/// How often `op` runs for each time that a region of `ancestor` does.
double estimateRuns(Operation *op, Operation *ancestor);

/// Whether `op` computes the elements of a tensor, as opposed to showing,
/// wrapping or naming them.
bool computesElements(Operation *op);

/// Roughly what one point of `op` costs, where a multiply-add costs 1.
int64_t getPointCost(Operation *op);
/// The points of a stage, or of an op without regions: a term for each element
/// that it writes, or as many as it reduces.
double estimatePoints(Operation *op);

inline double estimateWork(Operation *op) {
  return estimatePoints(op) * static_cast<double>(getPointCost(op));
}

} // namespace mlir::hop

#endif // HOP_LIB_ANALYSIS_COST_H
