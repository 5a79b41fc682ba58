//===- Device.cpp - One GPU: its memory and streams -----------------------===//

#include "backends/cuda/Device.h"

#include <bit>

namespace mlir::hop::cuda {

constexpr int kOldestComputeCapability = 75;

llvm::Expected<std::unique_ptr<Device>> Device::open(int ordinal) {
  llvm::Expected<Driver> driver = Driver::load();
  if (!driver)
    return driver.takeError();
  return open(*driver, ordinal);
}

llvm::Expected<std::unique_ptr<Device>> Device::open(const Driver &driver,
                                                     int ordinal) {
  std::unique_ptr<Device> device(new Device(driver));
  if (llvm::Error error = device->select(ordinal))
    return error;
  return device;
}

llvm::Error Device::select(int ordinal) {
  int count = 0;
  if (auto error = driver.check(driver.cuDeviceGetCount(&count),
                                "count the CUDA devices"))
    return error;
  if (ordinal < 0 || ordinal >= count)
    return llvm::createStringError(
        "there is no CUDA device %d: this machine has %d", ordinal, count);

  std::string action = "open CUDA device " + std::to_string(ordinal);
  if (auto error = driver.check(driver.cuDeviceGet(&handle, ordinal), action))
    return error;
  int major = 0, minor = 0;
  for (auto [attribute, value] : {std::pair{kComputeCapabilityMajor, &major},
                                  {kComputeCapabilityMinor, &minor},
                                  {kMultiprocessorCount, &multiprocessors}})
    if (auto error = driver.check(
            driver.cuDeviceGetAttribute(value, attribute, handle), action))
      return error;
  computeCapability = 10 * major + minor;
  if (computeCapability < kOldestComputeCapability)
    return llvm::createStringError(
        "CUDA device %d is sm_%d, but Hop needs sm_%d or later", ordinal,
        computeCapability, kOldestComputeCapability);
  return driver.check(driver.cuDevicePrimaryCtxRetain(&context, handle),
                      action);
}

// Clean-up ignores failures: at exit the driver may have shut down already.
Device::~Device() {
  if (!context)
    return;
  llvm::consumeError(withContext([&] {
    for (const Stream &stream : idleStreams)
      destroy(stream);
    return llvm::Error::success();
  }));
  driver.cuDevicePrimaryCtxRelease(handle);
}

llvm::Error Device::withContext(function_ref<llvm::Error()> body) {
  if (auto error = driver.check(driver.cuCtxPushCurrent(context),
                                "enter the CUDA context"))
    return error;
  llvm::Error error = body();
  ContextHandle popped = nullptr;
  Result left = driver.cuCtxPopCurrent(&popped);
  return error ? std::move(error)
               : driver.check(left, "leave the CUDA context");
}

llvm::Expected<Stream> Device::takeStream() {
  Stream stream;
  if (std::lock_guard lock(mutex); !idleStreams.empty()) {
    stream = idleStreams.back();
    idleStreams.pop_back();
    return stream;
  }
  Result result = driver.cuMemAlloc(&stream.callContext, sizeof(CallContext));
  for (StreamHandle *queue : {&stream.handle, &stream.bypass})
    if (result == kSuccess)
      result = driver.cuStreamCreate(queue, kStreamNonBlocking);
  if (auto error = driver.check(result, "create a CUDA stream")) {
    destroy(stream);
    return error;
  }
  return stream;
}

void Device::destroy(const Stream &stream) {
  for (StreamHandle queue : {stream.handle, stream.bypass})
    if (queue)
      driver.cuStreamDestroy(queue);
  if (stream.callContext)
    driver.cuMemFree(stream.callContext);
}

llvm::Error Device::withStream(function_ref<llvm::Error(const Stream &)> body) {
  return withContext([&]() -> llvm::Error {
    llvm::Expected<Stream> stream = takeStream();
    if (!stream)
      return stream.takeError();
    llvm::Error error = body(*stream);
    std::lock_guard lock(mutex);
    idleStreams.push_back(*stream);
    return error;
  });
}

llvm::Expected<void *> Device::allocate(size_t bytes) {
  // The driver aligns to 256 bytes, and refuses a size of 0.
  DevicePointer block = 0;
  if (llvm::Error error = withContext([&] {
        return driver.check(
            driver.cuMemAlloc(&block, std::max<size_t>(bytes, 1)),
            "allocate " + Twine(bytes) + " bytes on the GPU");
      }))
    return error;
  return std::bit_cast<void *>(block);
}

void Device::release(void *block) {
  if (block)
    llvm::consumeError(withContext([&] {
      return driver.check(driver.cuMemFree(toDevicePointer(block)),
                          "free GPU memory");
    }));
}

// Not cuMemcpyHtoD: from pageable memory it may return before the data arrives,
// and a kernel on a non-blocking stream would not wait for it.
llvm::Error Device::upload(void *to, const void *host, size_t bytes) {
  if (bytes == 0)
    return llvm::Error::success();
  return withStream([&](const Stream &stream) {
    Result result = driver.cuMemcpyHtoDAsync(toDevicePointer(to), host, bytes,
                                             stream.handle);
    if (result == kSuccess)
      result = driver.cuStreamSynchronize(stream.handle);
    return driver.check(result, "copy " + Twine(bytes) + " bytes to the GPU");
  });
}

llvm::Error Device::download(void *host, const void *from, size_t bytes) {
  if (bytes == 0)
    return llvm::Error::success();
  return withStream([&](const Stream &stream) {
    Result result = driver.cuMemcpyDtoHAsync(host, toDevicePointer(from), bytes,
                                             stream.handle);
    if (result == kSuccess)
      result = driver.cuStreamSynchronize(stream.handle);
    return driver.check(result, "copy " + Twine(bytes) + " bytes from the GPU");
  });
}

llvm::Error Device::waitForDefaultStream() {
  return withContext([&] {
    return driver.check(
        driver.cuStreamSynchronize(std::bit_cast<StreamHandle>(kDefaultStream)),
        "wait for the default stream");
  });
}

} // namespace mlir::hop::cuda
