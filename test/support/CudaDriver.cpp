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

std::optional<int64_t> countLaunches() {
  auto *count = reinterpret_cast<int64_t (*)()>(
      findDriverSymbol("hop_simulator_count_launches"));
  return count ? std::optional(count()) : std::nullopt;
}

} // namespace hop::test
