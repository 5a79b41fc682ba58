//===- LibraryCall.h - What a library calls ---------------------*- C++ -*-===//
//
// Most libraries need no run time. One that has threads or kernels carries its
// part of this folder, as it was compiled when Hop was built.
//
// Libraries from several versions of Hop link into one program, which takes
// each of these functions from the first that has it. So if what one of them
// takes changes, its name must change too.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_RUNTIME_AOT_LIBRARYCALL_H
#define HOP_RUNTIME_AOT_LIBRARYCALL_H

#include "runtime/CallContext.h"

namespace mlir::hop {

/// A constant in the generated code.
struct CudaLibrary {
  RunFn run;
  /// A serialised cuda::Image.
  const char *image;
  uint64_t imageBytes;
};

extern "C" {
/// A CallContext::parallelFor. It needs no C++ library.
void hopRunOnSharedThreads(CallContext *context, int64_t count,
                           void (*task)(void *closure, int64_t i),
                           void *closure);

/// The call has been checked by now.
int32_t hopCudaLibraryRun(const CudaLibrary *library, const void *const *args,
                          void *const *results, void *workspace,
                          CallContext *context);
int32_t hopCudaLibraryLoad(const CudaLibrary *library, int32_t device);
void hopCudaLibraryUnload(const CudaLibrary *library);
const char *hopCudaLibraryError(const CudaLibrary *library);
}

} // namespace mlir::hop

#endif // HOP_RUNTIME_AOT_LIBRARYCALL_H
