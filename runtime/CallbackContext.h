//===- CallbackContext.h - How generated code calls the host ----*- C++ -*-===//

#ifndef HOP_RUNTIME_CALLBACKCONTEXT_H
#define HOP_RUNTIME_CALLBACKCONTEXT_H

#include "runtime/CallContext.h"

namespace mlir::hop {

/// The CallContext of a program that has a `hop.callback` is the start of one
/// of these. A library's never is.
struct CallbackContext {
  static CallbackContext &of(CallContext &context) {
    return reinterpret_cast<CallbackContext &>(context);
  }

  CallContext call;
  /// `words` has the op's numbers of inputs and of outputs, with the handle as
  /// the first input. For each of those there follow its address, the bytes of
  /// an element, its rank and its extents. Each is dense and row-major.
  void (*callHost)(CallContext *context, const int64_t *words) = nullptr;
  /// What `callHost` needs.
  void *host = nullptr;
};

} // namespace mlir::hop

#endif // HOP_RUNTIME_CALLBACKCONTEXT_H
