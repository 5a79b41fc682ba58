//===- Callbacks.h - From a running program to the host ---------*- C++ -*-===//
//
// The handle of a `hop.callback` is a Constant: a number that a table of the
// process maps to the function. The constant owns the function, so that lives
// as long as a program needs it, and neither the IR nor the code depends on it.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_API_CALLBACKS_H
#define HOP_API_CALLBACKS_H

#include "backends/common/Backend.h"
#include "hop/debug.h"
#include "runtime/CallbackContext.h"

#include <exception>

namespace hop {

struct Callback {
  HostFunction function;
  /// As they were traced, since the IR may store them as other types.
  std::vector<DType> inputs;
};

/// An i64 of rank 0 that stands for `callback`, and owns it.
Array makeHandle(Callback callback);

/// Serves the callbacks of one call of a program. A call starts again if a tape
/// was too short, and this then skips those that it has made already.
class CallbackServer {
public:
  explicit CallbackServer(mlir::hop::Memory &memory) : memory(memory) {}

  /// Comes before each attempt.
  void attach(mlir::hop::CallbackContext &context);
  /// Throws what a callback has thrown.
  void rethrow() const {
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  static void enter(mlir::hop::CallContext *context,
                    const int64_t *words) noexcept;
  void serve(const int64_t *words);

  mlir::hop::Memory &memory;
  /// The callbacks without results that this attempt has reached, and that all
  /// attempts have made.
  int64_t reached = 0, made = 0;
  std::exception_ptr failure;
};

} // namespace hop

#endif // HOP_API_CALLBACKS_H
