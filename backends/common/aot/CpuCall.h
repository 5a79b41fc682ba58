//===- CpuCall.h - Runs a program on the CPU --------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_AOT_CPUCALL_H
#define HOP_BACKENDS_COMMON_AOT_CPUCALL_H

#include "backends/common/aot/EntryBuilder.h"

namespace mlir::hop::entry {

/// Emits the rest of a call that has been checked, and gives its status.
Value emitCpuCall(EntryBuilder &b, const Call &call);

} // namespace mlir::hop::entry

#endif // HOP_BACKENDS_COMMON_AOT_CPUCALL_H
