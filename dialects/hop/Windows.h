//===- Windows.h - Checks of the ops that slide a window --------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_WINDOWS_H
#define HOP_DIALECTS_HOP_WINDOWS_H

#include "dialects/hop/KernelOps.h"

namespace mlir::hop {

/// Checks that there are as many strides as dilations, and that each is valid.
LogicalResult verifyWindowSteps(Operation *op, ArrayRef<int64_t> strides,
                                ArrayRef<int64_t> dilations);

/// Checks that the windows lie within the last dimensions of the first operand,
/// as far as the types tell.
LogicalResult verifyWindowsFit(Operation *op, ArrayRef<int64_t> positions,
                               ArrayRef<int64_t> taps,
                               ArrayRef<int64_t> strides,
                               ArrayRef<int64_t> dilations);

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_WINDOWS_H
