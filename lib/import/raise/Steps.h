//===- Steps.h - The parts of raising a loop --------------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_RAISE_STEPS_H
#define HOP_LIB_IMPORT_RAISE_STEPS_H

#include "dialects/hop/Loops.h"
#include "lib/import/raise/IntegerAnalysis.h"

namespace mlir::hop {

/// Adds the counters of `loop` to `facts`, and replaces it with a scan if
/// it is a while loop whose trips can be counted.
void raiseCounters(Loop loop, LoopFacts &facts);

/// Decides the selects that the ranges of the counters decide, and spells a
/// gather or a scatter of one row as a slice or an update.
void simplifyPositions(ScanOp scan, const LoopFacts &facts);

/// Gives the scan that replaces `scan`, with inputs and outputs for what that
/// read and wrote by its counters. The carries that it wrote are left unused.
ScanOp raiseAccesses(ScanOp scan, const LoopFacts &facts);

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_RAISE_STEPS_H
