//===- CudaDriver.cpp - The driver behind the cuda target -----------------===//

#include "test/support/CudaDriver.h"

#include <cstdlib>
#include <dlfcn.h>

namespace hop::test {

void *findDriverSymbol(const char *name) {
  const char *chosen = std::getenv("HOP_CUDA_DRIVER");
  void *library = dlopen(chosen ? chosen : "libcuda.so.1", RTLD_NOW);
  return library ? dlsym(library, name) : nullptr;
}

void chooseCudaDriver() {
  if (!std::getenv("HOP_CUDA_DRIVER") && callDriver("cuInit", 0U) != 0)
    setenv("HOP_CUDA_DRIVER", simulatorPath().c_str(), /*overwrite=*/1);
}

std::optional<int64_t> countInSimulator(const char *what) {
  auto *count = reinterpret_cast<int64_t (*)(const char *)>(
      findDriverSymbol("hop_simulator_count"));
  return count ? std::optional(count(what)) : std::nullopt;
}

} // namespace hop::test
