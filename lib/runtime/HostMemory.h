//===- HostMemory.h - The memory of back ends on the host -------*- C++ -*-===//

#ifndef HOP_LIB_RUNTIME_HOSTMEMORY_H
#define HOP_LIB_RUNTIME_HOSTMEMORY_H

#include "backends/Backend.h"

namespace mlir::hop {

Memory &getHostMemory();

} // namespace mlir::hop

#endif // HOP_LIB_RUNTIME_HOSTMEMORY_H
