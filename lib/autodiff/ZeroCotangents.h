//===- ZeroCotangents.h - No 0 * inf in a loop's gradient -------*- C++ -*-===//

#ifndef HOP_LIB_AUTODIFF_ZEROCOTANGENTS_H
#define HOP_LIB_AUTODIFF_ZEROCOTANGENTS_H

#include "mlir/IR/Operation.h"

namespace mlir::hop {

/// Makes the work in a loop that nothing reads add exactly 0 to `gradients`,
/// even where it is not finite. `function` holds a backward pass that starts
/// from the cotangents `seeds`.
void guardZeroCotangents(Operation *function, ValueRange seeds,
                         ValueRange gradients);

/// Whether only such guards read the bools `test`. They change no result but a
/// NaN, so the backward pass is linear in spite of them.
bool isReadOnlyByGuards(Value test);

} // namespace mlir::hop

#endif // HOP_LIB_AUTODIFF_ZEROCOTANGENTS_H
