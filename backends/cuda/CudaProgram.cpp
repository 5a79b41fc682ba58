//===- CudaProgram.cpp - Host code and the kernels it launches ------------===//

#include "backends/cuda/CudaProgram.h"
#include "backends/llvm/EntryPoints.h"

#include <atomic>
#include <chrono>
#include <thread>

namespace mlir::hop::cuda {
namespace {

/// One call of a program, on one stream. Kernels report their status in a copy
/// of the context in device memory, which is read back at the end.
class Call {
public:
  Call(const Driver &driver, const KernelModule &kernels, void *constants,
       const Stream &stream, CallContext &context)
      : driver(driver), kernels(kernels), constants(constants), stream(stream),
        context(context) {}

  llvm::Expected<Status> run(function_ref<void()> hostCode) {
    CallContext mirror{.tapeCapacity = context.tapeCapacity,
                       .status = getStatus().load()};
    record(driver.cuMemcpyHtoDAsync(stream.callContext, &mirror, sizeof(mirror),
                                    stream.handle),
           "start a call");
    context.runtime = this;
    hostCode();
    context.runtime = nullptr;
    download(&mirror, stream.callContext, sizeof(mirror));
    if (failure)
      return llvm::createStringError(*failure);

    context.tapeNeeded = mirror.tapeNeeded;
    int64_t status = getStatus().load();
    while (status < mirror.status &&
           !getStatus().compare_exchange_weak(status, mirror.status)) {
    }
    return Status(std::max(status, mirror.status));
  }

  static SmallVector<JitModule::Import> getHooks() {
    return {{hooks::kLaunch, reinterpret_cast<void *>(launch)},
            {hooks::kRead, reinterpret_cast<void *>(read)},
            {hooks::kDeviceContext, reinterpret_cast<void *>(getDeviceContext)},
            {hooks::kConstants, reinterpret_cast<void *>(getConstants)}};
  }

private:
  static Call &of(CallContext *context) {
    return *static_cast<Call *>(context->runtime);
  }

  static void launch(CallContext *context, int64_t kernel, int64_t blocks,
                     uint64_t *parameters) {
    Call &call = of(context);
    if (!call.failure && blocks > 0)
      call.record(call.kernels.launch(kernel, blocks, parameters, call.stream));
  }
  static uint64_t read(CallContext *context, DevicePointer from,
                       int64_t bytes) {
    uint64_t value = 0;
    of(context).download(&value, from, bytes);
    return value;
  }
  static DevicePointer getDeviceContext(CallContext *context) {
    return of(context).stream.callContext;
  }
  static void *getConstants(CallContext *context) {
    return of(context).constants;
  }

  std::atomic_ref<int64_t> getStatus() {
    return std::atomic_ref(context.status);
  }

  void record(llvm::Error error) {
    if (std::string message = toString(std::move(error));
        !message.empty() && !failure)
      failure = std::move(message);
  }
  void record(Result result, const char *action) {
    record(driver.check(result, action));
  }

  void download(void *to, DevicePointer from, size_t bytes) {
    wait();
    if (failure)
      return;
    record(driver.cuMemcpyDtoHAsync(to, from, bytes, stream.handle),
           "read from the GPU");
    record(driver.cuStreamSynchronize(stream.handle), "read from the GPU");
  }

  /// Polls rather than blocks, in order to pass a cancellation on.
  void wait() {
    using namespace std::chrono_literals;
    auto stopSpinning = std::chrono::steady_clock::now() + 2ms;
    Result result = kSuccess;
    while ((result = driver.cuStreamQuery(stream.handle)) == kErrorNotReady) {
      if (failure || getStatus().load() == int64_t(Status::Cancelled))
        cancelKernels();
      if (std::chrono::steady_clock::now() > stopSpinning)
        std::this_thread::sleep_for(50us);
    }
    record(result, "run the program's kernels");
  }

  /// This may overtake the copy that starts the call, so each poll repeats it.
  void cancelKernels() {
    auto cancelled = int64_t(Status::Cancelled);
    DevicePointer status = stream.callContext + offsetof(CallContext, status);
    record(driver.cuMemcpyHtoDAsync(status, &cancelled, sizeof(cancelled),
                                    stream.bypass),
           "cancel a call");
    record(driver.cuStreamSynchronize(stream.bypass), "cancel a call");
  }

  const Driver &driver;
  const KernelModule &kernels;
  void *constants;
  const Stream &stream;
  CallContext &context;
  std::optional<std::string> failure;
};

class CudaProgram : public Program {
public:
  explicit CudaProgram(Device &device) : device(device) {}
  ~CudaProgram() override { device.release(constants); }

  llvm::Error load(const CudaCode &code) {
    ptx = code.device.ptx;
    if (auto error = KernelModule::load(device, code.device, code.kernels)
                         .moveInto(kernels))
      return error;
    if (auto error = device.allocate(code.constants.size()).moveInto(constants))
      return error;
    if (auto error = device.upload(constants, code.constants.data(),
                                   code.constants.size()))
      return error;
    return loadHostCode(code.host);
  }

  int64_t workspaceBytes(ArrayRef<int64_t> extents,
                         int64_t tapeCapacity) const override {
    return entryPoints.workspaceBytes(extents.data(), tapeCapacity);
  }

  void resultExtents(ArrayRef<int64_t> extents, int64_t tapeCapacity,
                     MutableArrayRef<int64_t> out) const override {
    entryPoints.resultExtents(extents.data(), tapeCapacity, out.data());
  }

  llvm::Expected<Status> run(const void *const *args, void *const *results,
                             void *workspace,
                             CallContext &context) const override {
    Status status = Status::Ok;
    if (llvm::Error error = device.withStream([&](Stream stream) {
          if (context.stream)
            stream.handle = static_cast<StreamHandle>(context.stream);
          return Call(device.getDriver(), *kernels, constants, stream, context)
              .run([&] { entryPoints.run(args, results, workspace, &context); })
              .moveInto(status);
        }))
      return error;
    return status;
  }

  llvm::Expected<std::string> getAssembly() const override { return ptx; }

private:
  llvm::Error loadHostCode(ModuleOp module) {
    llvm::Expected<HostTarget> target = HostTarget::detect();
    if (!target)
      return target.takeError();
    target->optimize = false;
    if (auto error = JitModule::compile(module, *target, Call::getHooks())
                         .moveInto(host))
      return error;
    return entryPoints.lookUp(*host);
  }

  Device &device;
  std::string ptx;
  std::unique_ptr<KernelModule> kernels;
  void *constants = nullptr;
  std::unique_ptr<JitModule> host;
  EntryPoints entryPoints;
};

} // namespace

llvm::Expected<std::unique_ptr<Program>> loadProgram(Device &device,
                                                     const CudaCode &code) {
  auto program = std::make_unique<CudaProgram>(device);
  if (llvm::Error error = program->load(code))
    return error;
  return program;
}

} // namespace mlir::hop::cuda
