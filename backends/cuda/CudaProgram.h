//===- CudaProgram.h - Host code and the kernels it launches ----*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_CUDAPROGRAM_H
#define HOP_BACKENDS_CUDA_CUDAPROGRAM_H

#include "backends/cuda/KernelModule.h"

namespace mlir::hop::cuda {

/// The functions that host code calls. Each takes the call's context first.
/// After a failure they do nothing and give 0; host code has no loops, so it
/// still comes to its end.
namespace hooks {
/// `void (CallContext *, i64 kernel, i64 blocks, i64 *parameters)`
inline constexpr StringLiteral kLaunch = "hop_cuda_launch";
/// `i64 (CallContext *, void *device, i64 bytes)`: waits, then reads a scalar.
inline constexpr StringLiteral kRead = "hop_cuda_read";
/// `CallContext *(CallContext *)`: the device's copy of the context.
inline constexpr StringLiteral kDeviceContext = "hop_cuda_device_context";
/// `void *(CallContext *)`: the device's copy of CudaCode::constants.
inline constexpr StringLiteral kConstants = "hop_cuda_constants";
} // namespace hooks

struct CudaCode {
  /// The functions of CallContext.h, in the LLVM dialect.
  ModuleOp host;
  DeviceCode device;
  ArrayRef<KernelInfo> kernels;
  /// The bytes of all constant buffers.
  StringRef constants;
};

llvm::Expected<std::unique_ptr<Program>> loadProgram(Device &device,
                                                     const CudaCode &code);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_CUDAPROGRAM_H
