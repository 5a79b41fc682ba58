//===- Steps.h - The parts of simplification --------------------*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_SIMPLIFY_STEPS_H
#define HOP_LIB_TRANSFORMS_SIMPLIFY_STEPS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::hop {

/// Adds folding, and the rewrites of arithmetic that keep NaN and infinity.
void populateAlgebraPatterns(RewritePatternSet &set);

/// Adds the rewrites of a select between a tensor and an update of it.
void populateMaskedUpdatePatterns(RewritePatternSet &set);

/// Adds the rewrite of a product of which only slices are read.
void populateNarrowProductPatterns(RewritePatternSet &set);

/// Moves invariants out of the loops in `root`. Returns whether any moved.
bool hoistInvariants(Operation *root);

/// Fuses the loops, and the conds, in `root` that repeat each other's work.
/// Returns whether any were fused.
bool mergeControlFlow(Operation *root);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_SIMPLIFY_STEPS_H
