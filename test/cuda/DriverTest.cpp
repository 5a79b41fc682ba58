//===- DriverTest.cpp - Hop's declarations against NVIDIA's ---------------===//

#include "backends/cuda/Driver.h"
#include "lib/runtime/CallContext.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>

namespace mlir::hop::cuda {
namespace {

/// Spells what matters of a type to the ABI: "**8" is a pointer to a pointer to
/// 8 bytes. Opaque structures and void are "?".
template <typename T>
std::string describe() {
  if constexpr (std::is_pointer_v<T>)
    return "*" + describe<std::remove_cv_t<std::remove_pointer_t<T>>>();
  else if constexpr (std::is_class_v<T> || std::is_void_v<T>)
    return "?";
  else
    return std::to_string(sizeof(T));
}

template <typename Result, typename... Parameters>
std::vector<std::string> describe(Result (*)(Parameters...)) {
  return {describe<Result>(), describe<Parameters>()...};
}

// cuda.h maps each name to its current symbol with a macro, which `#` and `##`
// leave alone but an argument passed on does not.
#define HOP_SPELL(name) #name
#define HOP_COMPARE(name, suffix, parameters)                                  \
  EXPECT_STREQ(#name #suffix, HOP_SPELL(name));                                \
  EXPECT_EQ(describe(std::add_pointer_t<Result parameters>()),                 \
            describe(decltype (&::name)()))                                    \
      << #name;

TEST(CudaDriver, MatchesTheToolkitsHeader) {
  HOP_CUDA_DRIVER_FUNCTIONS(HOP_COMPARE)
  const std::pair<int, int> constants[] = {
      {kSuccess, CUDA_SUCCESS},
      {kErrorInvalidValue, CUDA_ERROR_INVALID_VALUE},
      {kErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY},
      {kErrorInvalidDevice, CUDA_ERROR_INVALID_DEVICE},
      {kErrorInvalidContext, CUDA_ERROR_INVALID_CONTEXT},
      {kErrorInvalidPtx, CUDA_ERROR_INVALID_PTX},
      {kErrorNotFound, CUDA_ERROR_NOT_FOUND},
      {kErrorNotReady, CUDA_ERROR_NOT_READY},
      {kErrorIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS},
      {kErrorLaunchFailed, CUDA_ERROR_LAUNCH_FAILED},
      {kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {kJitErrorLogBuffer, CU_JIT_ERROR_LOG_BUFFER},
      {kJitErrorLogBufferSizeBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      {kStreamNonBlocking, CU_STREAM_NON_BLOCKING}};
  EXPECT_EQ(kDefaultStream, reinterpret_cast<uintptr_t>(CU_STREAM_LEGACY));
  for (auto [ours, theirs] : constants)
    EXPECT_EQ(ours, theirs);
}

} // namespace
} // namespace mlir::hop::cuda

#else
TEST(CudaDriver, MatchesTheToolkitsHeader) {
  GTEST_SKIP() << "the CUDA toolkit's cuda.h is not installed";
}
#endif
