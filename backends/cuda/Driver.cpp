//===- Driver.cpp - The CUDA driver, loaded at run time -------------------===//

#include "backends/cuda/Driver.h"

#include <cstdlib>
#include <dlfcn.h>

namespace mlir::hop::cuda {

template <typename Function>
static bool resolve(void *library, const char *symbol, Function &function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  return function != nullptr;
}

llvm::Expected<Driver> Driver::load() {
  const char *chosen = std::getenv("HOP_CUDA_DRIVER");
  const char *path = chosen && *chosen ? chosen : "libcuda.so.1";
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return llvm::createStringError(
        "the CUDA target needs NVIDIA's driver, which did not load: %s",
        dlerror());

  Driver driver;
#define HOP_RESOLVE(name, suffix, parameters)                                  \
  if (!resolve(library, #name #suffix, driver.name))                           \
    return llvm::createStringError("the CUDA target needs a driver for CUDA "  \
                                   "11.0 or later, but %s has no %s",          \
                                   path, #name #suffix);
  HOP_CUDA_DRIVER_FUNCTIONS(HOP_RESOLVE)
#undef HOP_RESOLVE
  resolve(library, "hop_simulator_offer_bitcode", driver.offerBitcode);

  if (llvm::Error error =
          driver.check(driver.cuInit(0), "start the CUDA driver"))
    return error;
  return driver;
}

llvm::Error Driver::check(Result result, const llvm::Twine &action) const {
  if (result == kSuccess)
    return llvm::Error::success();
  const char *text = nullptr;
  if (cuGetErrorString(result, &text) != kSuccess || !text)
    text = "unknown error";
  return llvm::createStringError("cannot " + action + ": " + text +
                                 " (CUDA error " + llvm::Twine(int(result)) +
                                 ")");
}

} // namespace mlir::hop::cuda
