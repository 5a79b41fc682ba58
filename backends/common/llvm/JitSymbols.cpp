//===- JitSymbols.cpp - Names for compiled code in gdb and perf -----------===//

#include "backends/common/llvm/JitSymbols.h"
#include "llvm/ExecutionEngine/JITEventListener.h"

#include <atomic>

using namespace llvm;

namespace {

/// LLVM's listeners are destroyed at exit, and a user's static executable may
/// be destroyed after them. So this stands in front, and is never destroyed.
class SymbolPublisher : public JITEventListener {
public:
  SymbolPublisher() : listeners{createGDBRegistrationListener()} {
    if (StringRef(std::getenv("HOP_PERF")) == "1")
      listeners.push_back(createPerfJITEventListener());
    // An LLVM that was built without perf has no such listener.
    llvm::erase(listeners, nullptr);
    std::atexit([] { isExiting = true; });
  }

  void notifyObjectLoaded(ObjectKey key, const object::ObjectFile &object,
                          const RuntimeDyld::LoadedObjectInfo &info) override {
    for (JITEventListener *listener : getListeners())
      listener->notifyObjectLoaded(key, object, info);
  }

  void notifyFreeingObject(ObjectKey key) override {
    for (JITEventListener *listener : getListeners())
      listener->notifyFreeingObject(key);
  }

private:
  ArrayRef<JITEventListener *> getListeners() const {
    return isExiting ? ArrayRef<JITEventListener *>() : listeners;
  }

  static inline std::atomic<bool> isExiting = false;
  SmallVector<JITEventListener *> listeners;
};

} // namespace

JITEventListener &mlir::hop::getSymbolPublisher() {
  static auto *publisher = new SymbolPublisher();
  return *publisher;
}
