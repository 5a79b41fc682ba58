//===- SimulatedDriver.cpp - The CUDA driver's functions ------------------===//
//
// A stand-in for libcuda.so.1 in tests: HOP_CUDA_DRIVER names it. Queued work
// runs only while its stream is waited for, so a missing wait gives stale data.
// Unlike a GPU's, a kernel's fault spoils only the work behind it in its
// stream.
//
// HOP_SIMULATOR_SEED picks the schedule, and HOP_SIMULATOR_SM the compute
// capability, which is 75 by default.
//
//===----------------------------------------------------------------------===//

#include "lib/runtime/CallContext.h"
#include "test/simulator/Multiprocessor.h"
#include "llvm/ADT/ScopeExit.h"

#include <cfenv>
#include <cstring>
#include <mutex>
#include <variant>

using namespace mlir;
using namespace mlir::hop::cuda;
using namespace mlir::hop::simulator;

namespace {

constexpr int kMultiprocessors = 2;

struct Upload {
  DevicePointer to;
  std::string bytes;
};

struct Stream {
  Multiprocessor multiprocessor;
  std::deque<std::variant<Launch, Upload>> queue;
};

struct Gpu {
  std::mutex mutex;
  GlobalMemory memory;
  Stream defaultStream{Multiprocessor(memory, /*seed=*/1), {}};
  int contextReferences = 0;
  int64_t launches = 0;
};

/// Never destroyed, since clients clean up at exit in any order.
Gpu &gpu = *new Gpu;
thread_local int contextDepth = 0;
thread_local StringRef offeredBitcode;
/// Not a std::string, which would be destroyed before clients' static objects.
thread_local char lastFailure[1024];

int getSetting(const char *name, int otherwise) {
  const char *text = std::getenv(name);
  int value = 0;
  return text && !StringRef(text).getAsInteger(10, value) ? value : otherwise;
}

Result fail(Result code, const Twine &why) {
  std::snprintf(lastFailure, sizeof(lastFailure), "%s", why.str().c_str());
  return code;
}

/// Runs `body` as a call that needs a current context.
Result inContext(function_ref<Result()> body) {
  std::lock_guard lock(gpu.mutex);
  if (contextDepth == 0 || gpu.contextReferences == 0)
    return fail(kErrorInvalidContext, "invalid device context");
  return body();
}

Result refuseRange() {
  return fail(kErrorInvalidValue, "the range is not inside one allocation");
}

Stream &unwrap(StreamHandle stream) {
  bool isDefault = reinterpret_cast<uintptr_t>(stream) <= hop::kDefaultStream;
  return isDefault ? gpu.defaultStream : *reinterpret_cast<Stream *>(stream);
}

/// Does some of a stream's work. Returns kErrorNotReady if any is left.
Result advance(Stream &stream) {
  std::fenv_t callersMode;
  std::fegetenv(&callersMode);
  std::fesetenv(FE_DFL_ENV);
  llvm::scope_exit restore([&] { std::fesetenv(&callersMode); });

  for (Multiprocessor &multiprocessor = stream.multiprocessor;;
       stream.queue.pop_front()) {
    if (multiprocessor.isBusy())
      if (Result result = multiprocessor.advance(); result != kSuccess) {
        stream.queue.clear();
        return fail(result, multiprocessor.getFault());
      }
    if (multiprocessor.isBusy())
      return kErrorNotReady;
    if (stream.queue.empty())
      return kSuccess;
    if (auto *launch = std::get_if<Launch>(&stream.queue.front())) {
      multiprocessor.begin(std::move(*launch));
      continue;
    }
    auto &[to, bytes] = std::get<Upload>(stream.queue.front());
    if (char *host = gpu.memory.find(to, bytes.size()))
      llvm::copy(bytes, host);
  }
}

Result checkLimits(const Launch &launch) {
  const Kernel &kernel = *launch.kernel;
  auto refuse = [&](const Twine &what) {
    return fail(kErrorInvalidValue, kernel.name + " cannot have " + what);
  };
  if (launch.blocks == 0 || launch.blocks > INT32_MAX)
    return refuse(Twine(launch.blocks) + " blocks");
  if (launch.threads == 0 || launch.threads > kMaxBlockThreads ||
      (kernel.maxThreads && launch.threads > kernel.maxThreads))
    return refuse(Twine(launch.threads) + " threads in a block");
  if (launch.sharedBytes > kMaxSharedBytes)
    return refuse(Twine(launch.sharedBytes) + " bytes of shared memory");
  return kSuccess;
}

Result checkParameters(const HostKernels &module) {
  for (const auto &[name, kernel] : module.kernels) {
    uint64_t bytes = 0;
    for (unsigned size : kernel.parameterSizes)
      bytes = llvm::alignTo(bytes, size) + size;
    if (bytes > kMaxParameterBytes)
      return fail(kErrorInvalidPtx, name + " cannot have " + Twine(bytes) +
                                        " bytes of parameters");
  }
  return kSuccess;
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

// The compiler checks each definition against the table.
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator
#define HOP_DECLARE(name, suffix, parameters) Result name##suffix parameters;
HOP_CUDA_DRIVER_FUNCTIONS(HOP_DECLARE)
#undef HOP_DECLARE

void hop_simulator_offer_bitcode(const char *bitcode, size_t bytes) {
  offeredBitcode = {bitcode, bytes};
}

int64_t hop_simulator_count_launches() {
  std::lock_guard lock(gpu.mutex);
  return gpu.launches;
}

Result cuInit(unsigned flags) {
  return flags ? fail(kErrorInvalidValue, "the flags must be 0") : kSuccess;
}

Result cuGetErrorString(Result result, const char **text) {
  *text = lastFailure;
  return kSuccess;
}

Result cuDeviceGetCount(int *count) {
  *count = 1;
  return kSuccess;
}

Result cuDeviceGet(int *device, int ordinal) {
  *device = 0;
  return ordinal ? fail(kErrorInvalidDevice, "invalid device ordinal")
                 : kSuccess;
}

Result cuDeviceGetAttribute(int *value, DeviceAttribute attribute, int device) {
  int capability = getSetting("HOP_SIMULATOR_SM", 75);
  switch (attribute) {
  case kMultiprocessorCount:
    *value = kMultiprocessors;
    return kSuccess;
  case kComputeCapabilityMajor:
    *value = capability / 10;
    return kSuccess;
  case kComputeCapabilityMinor:
    *value = capability % 10;
    return kSuccess;
  }
  return fail(kErrorInvalidValue, "the simulator does not model the attribute");
}

Result cuDevicePrimaryCtxRetain(ContextHandle *context, int device) {
  std::lock_guard lock(gpu.mutex);
  ++gpu.contextReferences;
  *context = reinterpret_cast<ContextHandle>(&gpu);
  return kSuccess;
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
  std::lock_guard lock(gpu.mutex);
  if (gpu.contextReferences == 0)
    return fail(kErrorInvalidContext, "the context was not retained");
  --gpu.contextReferences;
  return kSuccess;
}

Result cuCtxPushCurrent_v2(ContextHandle context) {
  if (context != reinterpret_cast<ContextHandle>(&gpu))
    return fail(kErrorInvalidContext, "invalid device context");
  ++contextDepth;
  return kSuccess;
}

Result cuCtxPopCurrent_v2(ContextHandle *context) {
  return inContext([&] {
    --contextDepth;
    *context = reinterpret_cast<ContextHandle>(&gpu);
    return kSuccess;
  });
}

Result cuMemAlloc_v2(DevicePointer *block, size_t bytes) {
  return inContext([&] {
    if (bytes == 0)
      return fail(kErrorInvalidValue, "the size is 0");
    *block = gpu.memory.allocate(bytes);
    return *block ? kSuccess : fail(kErrorOutOfMemory, "out of memory");
  });
}

Result cuMemFree_v2(DevicePointer block) {
  return inContext([&] {
    return gpu.memory.release(block)
               ? kSuccess
               : fail(kErrorInvalidValue, "not an allocation");
  });
}

Result cuMemcpyHtoDAsync_v2(DevicePointer to, const void *from, size_t bytes,
                            StreamHandle stream) {
  return inContext([&] {
    if (!gpu.memory.find(to, bytes))
      return refuseRange();
    unwrap(stream).queue.emplace_back(
        Upload{to, {static_cast<const char *>(from), bytes}});
    return kSuccess;
  });
}

// As on a GPU, a copy to pageable memory waits for the stream.
Result cuMemcpyDtoHAsync_v2(void *to, DevicePointer from, size_t bytes,
                            StreamHandle stream) {
  if (Result result = cuStreamSynchronize(stream); result != kSuccess)
    return result;
  return inContext([&] {
    const char *host = gpu.memory.find(from, bytes);
    if (!host)
      return refuseRange();
    std::memcpy(to, host, bytes);
    return kSuccess;
  });
}

Result cuStreamCreate(StreamHandle *stream, unsigned flags) {
  return inContext([&] {
    *stream = reinterpret_cast<StreamHandle>(new Stream{
        Multiprocessor(gpu.memory, getSetting("HOP_SIMULATOR_SEED", 1)), {}});
    return kSuccess;
  });
}

Result cuStreamDestroy_v2(StreamHandle stream) {
  return inContext([&] {
    delete &unwrap(stream);
    return kSuccess;
  });
}

Result cuStreamQuery(StreamHandle stream) {
  return inContext([&] { return advance(unwrap(stream)); });
}

Result cuStreamSynchronize(StreamHandle stream) {
  Result result = kErrorNotReady;
  while (result == kErrorNotReady)
    result = cuStreamQuery(stream);
  return result;
}

Result cuModuleLoadDataEx(ModuleHandle *module, const void *image,
                          unsigned optionCount, JitOption *options,
                          void **optionValues) {
  return inContext([&] {
    auto kernels = HostKernels::compile(std::exchange(offeredBitcode, {}),
                                        Multiprocessor::getHardware());
    if (!kernels)
      return fail(kErrorInvalidPtx, toString(kernels.takeError()));
    for (StringRef name : kernels->kernels.keys())
      if (!StringRef(static_cast<const char *>(image))
               .contains((".entry " + name + "(").str()))
        return fail(kErrorInvalidPtx, "the PTX has no kernel " + name);
    if (Result result = checkParameters(*kernels); result != kSuccess)
      return result;
    *module =
        reinterpret_cast<ModuleHandle>(new HostKernels(std::move(*kernels)));
    return kSuccess;
  });
}

Result cuModuleUnload(ModuleHandle module) {
  return inContext([&] {
    delete reinterpret_cast<HostKernels *>(module);
    return kSuccess;
  });
}

Result cuModuleGetFunction(FunctionHandle *function, ModuleHandle module,
                           const char *name) {
  return inContext([&] {
    auto &kernels = reinterpret_cast<HostKernels *>(module)->kernels;
    auto found = kernels.find(name);
    if (found == kernels.end())
      return fail(kErrorNotFound, "named symbol not found");
    *function = reinterpret_cast<FunctionHandle>(&found->second);
    return kSuccess;
  });
}

Result cuLaunchKernel(FunctionHandle function, unsigned gridX, unsigned gridY,
                      unsigned gridZ, unsigned blockX, unsigned blockY,
                      unsigned blockZ, unsigned sharedBytes,
                      StreamHandle stream, void **parameters, void **extra) {
  return inContext([&] {
    if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 || extra)
      return fail(
          kErrorInvalidValue,
          "the simulator models only 1-d launches with a list of parameters");
    Launch launch{
        reinterpret_cast<Kernel *>(function), gridX, blockX, sharedBytes, {}};
    if (Result result = checkLimits(launch); result != kSuccess)
      return result;
    for (auto [i, size] : llvm::enumerate(launch.kernel->parameterSizes))
      std::memcpy(&launch.parameters.emplace_back(), parameters[i], size);
    unwrap(stream).queue.emplace_back(std::move(launch));
    ++gpu.launches;
    return kSuccess;
  });
}

} // extern "C"
#pragma GCC visibility pop
