//===- CudaCall.cpp - Runs a library's program on a GPU -------------------===//

#include "runtime/aot/Convention.inc"
#include "runtime/aot/LibraryCall.h"
#include "runtime/cuda/Call.h"

#include <map>

namespace mlir::hop {
namespace {

/// The kernels of each library that is loaded. A call shares their ownership,
/// so another thread may unload them meanwhile.
class LoadedModules {
public:
  /// Never destroyed: at exit, the driver may be gone already.
  static LoadedModules &get() {
    static auto *modules = new LoadedModules;
    return *modules;
  }

  /// Without a `device`, any will do, and the default is device 0.
  std::shared_ptr<cuda::Module> load(const CudaLibrary &library,
                                     std::optional<int> device) {
    std::lock_guard lock(mutex);
    std::shared_ptr<cuda::Module> &module = modules[&library];
    if (!module ||
        (device && *device != module->getDevice().getContext().ordinal))
      module = std::make_shared<cuda::Module>(
          cuda::Device::open(device.value_or(0)),
          cuda::Image::deserialize({library.image, library.imageBytes}));
    return module;
  }

  void unload(const CudaLibrary &library) {
    std::lock_guard lock(mutex);
    modules.erase(&library);
  }

private:
  std::mutex mutex;
  std::map<const CudaLibrary *, std::shared_ptr<cuda::Module>> modules;
};

thread_local std::string lastError;

template <typename Body>
int32_t reportErrors(const Body &body) noexcept {
  try {
    return body();
  } catch (const std::exception &error) {
    lastError = error.what();
    return HOP_DEVICE_ERROR;
  }
}

} // namespace

int32_t hopCudaLibraryRun(const CudaLibrary *library, const void *const *args,
                          void *const *results, void *workspace,
                          CallContext *context) {
  return reportErrors([&] {
    auto module = LoadedModules::get().load(*library, std::nullopt);
    return static_cast<int32_t>(cuda::runCall(*module, library->run, args,
                                              results, workspace, *context));
  });
}

int32_t hopCudaLibraryLoad(const CudaLibrary *library, int32_t device) {
  return reportErrors([&] {
    LoadedModules::get().load(*library, device);
    return HOP_OK;
  });
}

void hopCudaLibraryUnload(const CudaLibrary *library) {
  LoadedModules::get().unload(*library);
}

const char *hopCudaLibraryError(const CudaLibrary *) {
  return lastError.c_str();
}

} // namespace mlir::hop
