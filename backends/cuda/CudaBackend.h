//===- CudaBackend.h - The back end for NVIDIA's GPUs -----------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_CUDABACKEND_H
#define HOP_BACKENDS_CUDA_CUDABACKEND_H

#include "backends/Backend.h"

namespace mlir::hop {

/// Fails if there is no driver or no such device, or the device is too old.
llvm::Expected<std::unique_ptr<Backend>> createCudaBackend(int device);

} // namespace mlir::hop

#endif // HOP_BACKENDS_CUDA_CUDABACKEND_H
