//===- Hooks.h - What generated host code calls -----------------*- C++ -*-===//
//
// After a failure or a cancellation they do nothing and give 0, and the host
// code runs on to its end.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_RUNTIME_CUDA_HOOKS_H
#define HOP_RUNTIME_CUDA_HOOKS_H

#include "runtime/CallContext.h"

namespace mlir::hop::cuda {

struct Product;

/// X(result, name, parameters). All are C functions.
#define HOP_CUDA_HOOKS(X)                                                      \
  X(void, hop_cuda_launch,                                                     \
    (CallContext * context, int64_t kernel, int64_t blocks,                    \
     const uint64_t *parameters))                                              \
  X(void, hop_cuda_zero, (CallContext * context, void *start, int64_t bytes))  \
  /* Gives 0 if it has left the product to the caller. */                      \
  X(int64_t, hop_cuda_multiply,                                                \
    (CallContext * context, const Product *product))                           \
  /* Gives 0 once the call has failed or been cancelled. */                    \
  X(int64_t, hop_cuda_goes_on, (CallContext * context))                        \
  /* These three wait for the work so far. */                                  \
  X(void, hop_cuda_wait, (CallContext * context))                              \
  X(uint64_t, hop_cuda_read,                                                   \
    (CallContext * context, const void *scalar, int64_t bytes))                \
  X(int64_t, hop_cuda_is_ok, (CallContext * context))                          \
  /* Device addresses: a copy of the context, and Image's constants and        \
   * scratch. */                                                               \
  X(void *, hop_cuda_device_context, (CallContext * context))                  \
  X(void *, hop_cuda_constants, (CallContext * context))                       \
  X(void *, hop_cuda_scratch, (CallContext * context))

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator
#define HOP_DECLARE(result, name, parameters) extern "C" result name parameters;
HOP_CUDA_HOOKS(HOP_DECLARE)
#undef HOP_DECLARE

} // namespace mlir::hop::cuda

#endif // HOP_RUNTIME_CUDA_HOOKS_H
