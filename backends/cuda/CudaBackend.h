//===- CudaBackend.h - The back end for NVIDIA's GPUs -----------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_CUDABACKEND_H
#define HOP_BACKENDS_CUDA_CUDABACKEND_H

#include "backends/common/aot/Library.h"
#include "backends/cuda/CudaProgram.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace mlir::hop {

struct CudaOptions {
  /// Lets cuBLAS round the factors of an f32 product to TF32.
  bool allowTf32 = false;
};

/// Fails if there is no driver or no such device, or the device is too old.
llvm::Expected<std::unique_ptr<Backend>>
createCudaBackend(int device, const CudaOptions &options = {});

/// The passes from a prepared function to one that is ready to be emitted.
void buildCudaPipeline(OpPassManager &passes, const cuda::DeviceLimits &limits,
                       ArrayRef<int64_t> stateArguments = {});

/// Compiles `module`, which is used up, with no driver. On failure it has
/// emitted a diagnostic.
FailureOr<cuda::CudaCode>
generateCudaCode(ModuleOp module, const cuda::DeviceLimits &limits,
                 const CudaOptions &options,
                 ArrayRef<int64_t> stateArguments = {});

/// See LowerLibraryFn.
FailureOr<LibrarySpec> lowerCudaLibrary(ModuleOp module,
                                        const ::hop::LibraryOptions &options);

} // namespace mlir::hop

#endif // HOP_BACKENDS_CUDA_CUDABACKEND_H
