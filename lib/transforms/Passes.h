//===- Passes.h - Simplifying, batching and decomposing ---------*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_PASSES_H
#define HOP_LIB_TRANSFORMS_PASSES_H

#include "dialects/hop/HopOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

/// What --hop-decompose does, for passes that need it done.
void decompose(func::FuncOp function);

/// The same for --hop-compensate-sums.
void compensateSums(func::FuncOp function);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/transforms/Passes.h.inc"

/// What --hop-schedule-rows does.
void scheduleRows(func::FuncOp function,
                  const ScheduleRowsPassOptions &options);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_PASSES_H
