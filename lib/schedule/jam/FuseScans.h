//===- FuseScans.h - Runs two scans as one ----------------------*- C++ -*-===//

#ifndef HOP_LIB_SCHEDULE_JAM_FUSESCANS_H
#define HOP_LIB_SCHEDULE_JAM_FUSESCANS_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// Replaces two scans of one block, length and direction by one, and gives
/// that. It gives null, and changes nothing, if a step of `second` needs a step
/// of `first` other than the same one or the one before.
ScanOp fuseScans(ScanOp first, ScanOp second);

} // namespace mlir::hop

#endif // HOP_LIB_SCHEDULE_JAM_FUSESCANS_H
