//===- Libdevice.h - NVIDIA's math library ----------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_LIBDEVICE_H
#define HOP_BACKENDS_CUDA_LIBDEVICE_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::hop::cuda {

/// libdevice has libm's functions, with this before their names.
inline constexpr llvm::StringLiteral kLibdevicePrefix = "__nv_";

bool needsLibdevice(const llvm::Module &module);

/// Fails if `module` needs libdevice and Hop was built without it.
llvm::Error checkLibdevice(const llvm::Module &module);

/// Adds the functions that `module` calls.
llvm::Error linkLibdevice(llvm::Module &module);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_LIBDEVICE_H
