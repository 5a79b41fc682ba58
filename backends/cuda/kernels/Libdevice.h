//===- Libdevice.h - NVIDIA's math library ----------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_KERNELS_LIBDEVICE_H
#define HOP_BACKENDS_CUDA_KERNELS_LIBDEVICE_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::hop::cuda {

/// libdevice has libm's functions, with this before their names.
inline constexpr llvm::StringLiteral kLibdevicePrefix = "__nv_";

/// Whether the build found libdevice.
bool hasLibdevice();

/// libm's name for a function that `module` still needs, or the empty string.
llvm::StringRef findLibdeviceCall(const llvm::Module &module);

/// Adds the functions that `module` calls.
llvm::Error linkLibdevice(llvm::Module &module);

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_KERNELS_LIBDEVICE_H
