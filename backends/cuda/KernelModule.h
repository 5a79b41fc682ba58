//===- KernelModule.h - Kernels loaded on a device --------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_KERNELMODULE_H
#define HOP_BACKENDS_CUDA_KERNELMODULE_H

#include "backends/cuda/Device.h"
#include "backends/cuda/Ptx.h"

namespace mlir::hop::cuda {

/// What stays the same in every launch of a kernel.
struct KernelInfo {
  std::string name;
  unsigned blockThreads = kWarpSize;
  unsigned sharedBytes = 0;
  unsigned parameterCount = 0;
};

class KernelModule {
public:
  static llvm::Expected<std::unique_ptr<KernelModule>>
  load(Device &device, const DeviceCode &code, ArrayRef<KernelInfo> kernels);
  ~KernelModule();

  /// Queues a launch of kernel number `kernel`, whose parameters are 8 bytes
  /// each. The device's context must be current.
  llvm::Error launch(unsigned kernel, unsigned blocks, uint64_t *parameters,
                     const Stream &stream) const;

private:
  KernelModule(Device &device, ArrayRef<KernelInfo> kernels)
      : device(device), kernels(kernels) {}
  llvm::Error loadCode(const DeviceCode &code);

  Device &device;
  std::vector<KernelInfo> kernels;
  ModuleHandle handle = nullptr;
  std::vector<FunctionHandle> functions;
};

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_KERNELMODULE_H
