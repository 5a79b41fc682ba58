//===- CudaDriver.h - The driver behind the cuda target ---------*- C++ -*-===//

#ifndef HOP_TEST_SUPPORT_CUDADRIVER_H
#define HOP_TEST_SUPPORT_CUDADRIVER_H

#include <cstdint>
#include <filesystem>
#include <optional>

namespace hop::test {

inline std::filesystem::path simulatorPath() {
  return std::filesystem::canonical("/proc/self/exe")
             .parent_path()
             .parent_path() /
         "lib/libhop-cuda-simulator.so";
}

/// Points HOP_CUDA_DRIVER at the simulator, unless it is set or a GPU answers.
void chooseCudaDriver();

/// The kernels launched so far. Only the simulator can tell.
std::optional<int64_t> countLaunches();

} // namespace hop::test

#endif // HOP_TEST_SUPPORT_CUDADRIVER_H
