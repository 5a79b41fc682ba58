//===- Passes.h - Partitioning ----------------------------------*- C++ -*-===//

#ifndef HOP_LIB_PARTITION_PASSES_H
#define HOP_LIB_PARTITION_PASSES_H

#include "lib/partition/Partition.h"
#include "mlir/Pass/Pass.h"

namespace mlir::hop {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/partition/Passes.h.inc"

} // namespace mlir::hop

#endif // HOP_LIB_PARTITION_PASSES_H
