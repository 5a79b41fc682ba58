//===- KernelOps.h - Ops that only lowering makes ---------------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_KERNELOPS_H
#define HOP_DIALECTS_HOP_KERNELOPS_H

#include "dialects/hop/HopOps.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#define GET_OP_CLASSES
#include "dialects/hop/KernelOps.h.inc"

#endif // HOP_DIALECTS_HOP_KERNELOPS_H
