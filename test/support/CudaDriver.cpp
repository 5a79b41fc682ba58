//===- CudaDriver.cpp - The driver behind the cuda target -----------------===//

#include "test/support/CudaDriver.h"

#include <cstdlib>
#include <dlfcn.h>

namespace hop::test {

template <typename Function>
static Function *findFunction(const char *library, const char *name) {
  void *handle = library ? dlopen(library, RTLD_NOW) : nullptr;
  return handle ? reinterpret_cast<Function *>(dlsym(handle, name)) : nullptr;
}

void chooseCudaDriver() {
  if (std::getenv("HOP_CUDA_DRIVER"))
    return;
  auto *initialize = findFunction<int(unsigned)>("libcuda.so.1", "cuInit");
  if (!initialize || initialize(0) != 0)
    setenv("HOP_CUDA_DRIVER", simulatorPath().c_str(), /*overwrite=*/1);
}

std::optional<int64_t> countLaunches() {
  auto *count = findFunction<int64_t()>(std::getenv("HOP_CUDA_DRIVER"),
                                        "hop_simulator_count_launches");
  return count ? std::optional(count()) : std::nullopt;
}

} // namespace hop::test
