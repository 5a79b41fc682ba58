//===- ArgReductions.h - An extreme and its position ------------*- C++ -*-===//

#ifndef HOP_LIB_SCHEDULE_FUSION_ARGREDUCTIONS_H
#define HOP_LIB_SCHEDULE_FUSION_ARGREDUCTIONS_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// Replaces `op` with a stage, which also replaces each `hop.reduce` of its
/// block that asks for the same extreme.
void lowerArgReduction(ArgReduceOp op);

/// Makes each such stage of `block` take in the elementwise stage that gives
/// its elements, so that they need not be stored.
void fuseIntoArgReductions(Block &block);

} // namespace mlir::hop

#endif // HOP_LIB_SCHEDULE_FUSION_ARGREDUCTIONS_H
