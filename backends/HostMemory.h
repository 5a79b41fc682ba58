//===- HostMemory.h - The caller's own memory -------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_HOSTMEMORY_H
#define HOP_BACKENDS_HOSTMEMORY_H

#include "backends/Backend.h"

#include <algorithm>
#include <new>

namespace mlir::hop {

class HostMemory : public Memory {
public:
  bool isHost() const override { return true; }

  llvm::Expected<void *> allocate(size_t bytes) override {
    if (void *block = operator new(bytes, kAlignment, std::nothrow))
      return block;
    return llvm::createStringError("out of memory: cannot allocate " +
                                   Twine(bytes) + " bytes");
  }

  void release(void *block) override { operator delete(block, kAlignment); }

  llvm::Error upload(void *to, const void *host, size_t bytes) override {
    std::copy_n(static_cast<const char *>(host), bytes,
                static_cast<char *>(to));
    return llvm::Error::success();
  }

  llvm::Error download(void *host, const void *from, size_t bytes) override {
    return upload(host, from, bytes);
  }

private:
  static constexpr std::align_val_t kAlignment{kBufferAlignment};
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_HOSTMEMORY_H
