//===- Device.h - One GPU: its memory and streams ---------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_DEVICE_H
#define HOP_BACKENDS_CUDA_DEVICE_H

#include "backends/Backend.h"
#include "backends/cuda/Driver.h"

#include <mutex>
#include <vector>

namespace mlir::hop::cuda {

/// A queue of work, with device memory for the CallContext of a call on it.
struct Stream {
  StreamHandle handle = nullptr;
  /// Carries a cancellation past the kernels. It is made in advance, since
  /// making it could wait for them.
  StreamHandle bypass = nullptr;
  DevicePointer callContext = 0;
};

/// Shares the device's primary context with the rest of the process. All
/// methods may be called from several threads at once.
class Device : public Memory {
public:
  static llvm::Expected<std::unique_ptr<Device>> open(int ordinal);
  static llvm::Expected<std::unique_ptr<Device>> open(const Driver &driver,
                                                      int ordinal);
  ~Device() override;

  const Driver &getDriver() const { return driver; }
  /// 75 for sm_75.
  int getComputeCapability() const { return computeCapability; }
  int getMultiprocessors() const { return multiprocessors; }

  /// Runs `body` with the device's context current, then restores the caller's.
  llvm::Error withContext(function_ref<llvm::Error()> body);
  /// Likewise, and lends `body` an idle stream, which it must leave idle.
  llvm::Error withStream(function_ref<llvm::Error(const Stream &)> body);

  bool isHost() const override { return false; }
  llvm::Expected<void *> allocate(size_t bytes) override;
  void release(void *block) override;
  llvm::Error upload(void *to, const void *host, size_t bytes) override;
  llvm::Error download(void *host, const void *from, size_t bytes) override;
  llvm::Error waitForDefaultStream() override;

private:
  explicit Device(const Driver &driver) : driver(driver) {}
  llvm::Error select(int ordinal);
  llvm::Expected<Stream> takeStream();
  void destroy(const Stream &stream);

  Driver driver;
  int handle = 0;
  ContextHandle context = nullptr;
  int computeCapability = 0;
  int multiprocessors = 0;

  std::mutex mutex;
  std::vector<Stream> idleStreams;
};

inline DevicePointer toDevicePointer(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_DEVICE_H
