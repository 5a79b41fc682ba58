//===- Driver.h - The CUDA driver, loaded at run time -----------*- C++ -*-===//
//
// The little of cuda.h that Hop uses, so that it builds without the toolkit and
// runs without a driver. test/cuda/DriverTest.cpp compares the two.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_CUDA_DRIVER_H
#define HOP_BACKENDS_CUDA_DRIVER_H

#include "llvm/Support/Error.h"

#include <cstddef>

namespace mlir::hop::cuda {

enum Result : int {
  kSuccess = 0,
  kErrorInvalidValue = 1,
  kErrorOutOfMemory = 2,
  kErrorInvalidDevice = 101,
  kErrorInvalidContext = 201,
  kErrorInvalidPtx = 218,
  kErrorNotFound = 500,
  kErrorNotReady = 600,
  kErrorIllegalAddress = 700,
  kErrorLaunchFailed = 719,
};

enum DeviceAttribute : int {
  kMultiprocessorCount = 16,
  kComputeCapabilityMajor = 75,
  kComputeCapabilityMinor = 76,
};

enum JitOption : int {
  kJitErrorLogBuffer = 5,
  kJitErrorLogBufferSizeBytes = 6,
};

inline constexpr unsigned kStreamNonBlocking = 1;

/// Limits of every device from sm_75 on, without opting in to more.
inline constexpr int64_t kWarpSize = 32;
inline constexpr int64_t kMaxBlockThreads = 1024;
inline constexpr int64_t kMaxSharedBytes = int64_t(48) << 10;
inline constexpr int64_t kMaxParameterBytes = 4096;

using DevicePointer = unsigned long long;
using ContextHandle = struct OpaqueContext *;
using FunctionHandle = struct OpaqueFunction *;
using ModuleHandle = struct OpaqueModule *;
using StreamHandle = struct OpaqueStream *;

/// X(name, suffix of the exported symbol, parameters). All are in CUDA 11.0.
#define HOP_CUDA_DRIVER_FUNCTIONS(X)                                           \
  X(cuInit, , (unsigned flags))                                                \
  X(cuGetErrorString, , (Result result, const char **text))                    \
  X(cuDeviceGetCount, , (int *count))                                          \
  X(cuDeviceGet, , (int *device, int ordinal))                                 \
  X(cuDeviceGetAttribute, ,                                                    \
    (int *value, DeviceAttribute attribute, int device))                       \
  X(cuDevicePrimaryCtxRetain, , (ContextHandle * context, int device))         \
  X(cuDevicePrimaryCtxRelease, _v2, (int device))                              \
  X(cuCtxPushCurrent, _v2, (ContextHandle context))                            \
  X(cuCtxPopCurrent, _v2, (ContextHandle * context))                           \
  X(cuMemAlloc, _v2, (DevicePointer * block, size_t bytes))                    \
  X(cuMemFree, _v2, (DevicePointer block))                                     \
  X(cuMemcpyHtoDAsync, _v2,                                                    \
    (DevicePointer to, const void *from, size_t bytes, StreamHandle stream))   \
  X(cuMemcpyDtoHAsync, _v2,                                                    \
    (void *to, DevicePointer from, size_t bytes, StreamHandle stream))         \
  X(cuStreamCreate, , (StreamHandle * stream, unsigned flags))                 \
  X(cuStreamDestroy, _v2, (StreamHandle stream))                               \
  X(cuStreamQuery, , (StreamHandle stream))                                    \
  X(cuStreamSynchronize, , (StreamHandle stream))                              \
  X(cuModuleLoadDataEx, ,                                                      \
    (ModuleHandle * module, const void *image, unsigned optionCount,           \
     JitOption *options, void **optionValues))                                 \
  X(cuModuleUnload, , (ModuleHandle module))                                   \
  X(cuModuleGetFunction, ,                                                     \
    (FunctionHandle * function, ModuleHandle module, const char *name))        \
  X(cuLaunchKernel, ,                                                          \
    (FunctionHandle function, unsigned gridX, unsigned gridY, unsigned gridZ,  \
     unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,  \
     StreamHandle stream, void **parameters, void **extra))

struct Driver {
  /// Loads and initialises the library that HOP_CUDA_DRIVER names, or else
  /// libcuda.so.1. It is never unloaded.
  static llvm::Expected<Driver> load();

  /// Turns a failure into "cannot <action>: <the driver's words>".
  llvm::Error check(Result result, const llvm::Twine &action) const;

// NOLINTBEGIN(bugprone-macro-parentheses): these are parts of a declarator
#define HOP_DECLARE(name, suffix, parameters)                                  \
  Result(*name) parameters = nullptr;
  HOP_CUDA_DRIVER_FUNCTIONS(HOP_DECLARE)
#undef HOP_DECLARE
  // NOLINTEND(bugprone-macro-parentheses)

  /// Only the simulator has this. It cannot run PTX, so it takes the LLVM
  /// bitcode behind the PTX that this thread loads next.
  void (*offerBitcode)(const char *bitcode, size_t bytes) = nullptr;
};

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_DRIVER_H
