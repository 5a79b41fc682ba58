//===- HostMemory.cpp - The memory of back ends on the host ---------------===//

#include "lib/runtime/HostMemory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace mlir::hop {
namespace {

class HostMemory : public Memory {
public:
  bool isHost() const override { return true; }

  llvm::Expected<void *> allocate(size_t bytes) override {
    void *block = nullptr;
    if (posix_memalign(&block, kBufferAlignment, std::max<size_t>(bytes, 1)))
      return llvm::createStringError("out of memory: cannot allocate " +
                                     Twine(bytes) + " bytes");
    return block;
  }

  void release(void *block) override { std::free(block); }

  llvm::Error upload(void *to, const void *host, size_t bytes) override {
    return copy(to, host, bytes);
  }

  llvm::Error download(void *host, const void *from, size_t bytes) override {
    return copy(host, from, bytes);
  }

private:
  static llvm::Error copy(void *to, const void *from, size_t bytes) {
    // An empty array may have a null pointer.
    if (bytes)
      std::memcpy(to, from, bytes);
    return llvm::Error::success();
  }
};

} // namespace

Memory &getHostMemory() {
  // Never destroyed, since a static object may release a block at exit.
  static auto *memory = new HostMemory;
  return *memory;
}

} // namespace mlir::hop
