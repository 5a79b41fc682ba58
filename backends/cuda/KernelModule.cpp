//===- KernelModule.cpp - Kernels loaded on a device ----------------------===//

#include "backends/cuda/KernelModule.h"

#include <array>
#include <bit>

namespace mlir::hop::cuda {

llvm::Expected<std::unique_ptr<KernelModule>>
KernelModule::load(Device &device, const DeviceCode &code,
                   ArrayRef<KernelInfo> kernels) {
  std::unique_ptr<KernelModule> module(new KernelModule(device, kernels));
  if (auto error = device.withContext([&] { return module->loadCode(code); }))
    return error;
  return module;
}

llvm::Error KernelModule::loadCode(const DeviceCode &code) {
  const Driver &driver = device.getDriver();
  if (driver.offerBitcode)
    driver.offerBitcode(code.bitcode.data(), code.bitcode.size());
  else if (!code.missingFunction.empty())
    return llvm::createStringError(
        "on CUDA, %s needs NVIDIA's libdevice, and this Hop was built without "
        "it; build again with "
        "-DHOP_LIBDEVICE=<toolkit>/nvvm/libdevice/libdevice.10.bc",
        code.missingFunction.c_str());

  // An option that is a number is passed in the pointer itself.
  std::array<char, 4096> log{};
  JitOption options[] = {kJitErrorLogBuffer, kJitErrorLogBufferSizeBytes};
  void *values[] = {log.data(), std::bit_cast<void *>(log.size())};
  ModuleHandle loaded = nullptr;
  Result result = driver.cuModuleLoadDataEx(
      &loaded, code.ptx.c_str(), std::size(options), options, values);
  if (llvm::Error error = driver.check(result, "load the program's PTX"))
    return llvm::createStringError(
        StringRef(toString(std::move(error)) + "\n" + log.data()).rtrim());
  handle = loaded;

  for (const KernelInfo &kernel : kernels) {
    result = driver.cuModuleGetFunction(&functions.emplace_back(), handle,
                                        kernel.name.c_str());
    if (llvm::Error error = driver.check(result, "find kernel " + kernel.name))
      return error;
  }
  return llvm::Error::success();
}

KernelModule::~KernelModule() {
  const Driver &driver = device.getDriver();
  if (handle)
    llvm::consumeError(device.withContext([&] {
      return driver.check(driver.cuModuleUnload(handle), "unload kernels");
    }));
}

llvm::Error KernelModule::launch(unsigned kernel, unsigned blocks,
                                 uint64_t *parameters,
                                 const Stream &stream) const {
  const KernelInfo &info = kernels[kernel];
  SmallVector<void *, 32> addresses;
  for (unsigned i = 0; i < info.parameterCount; ++i)
    addresses.push_back(&parameters[i]);
  const Driver &driver = device.getDriver();
  Result result = driver.cuLaunchKernel(
      functions[kernel], blocks, 1, 1, info.blockThreads, 1, 1,
      info.sharedBytes, stream.handle, addresses.data(), /*extra=*/nullptr);
  return driver.check(result, Twine("launch kernel ") + info.name);
}

} // namespace mlir::hop::cuda
