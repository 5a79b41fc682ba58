//===- Fiber.h - Stacks that take turns on one thread -----------*- C++ -*-===//

#ifndef HOP_TEST_BACKENDS_CUDA_SIMULATOR_FIBER_H
#define HOP_TEST_BACKENDS_CUDA_SIMULATOR_FIBER_H

#include <cstdint>
#include <memory>

#if !defined(__x86_64__)
#include <ucontext.h>
#endif

namespace mlir::hop::simulator {

class Fiber {
public:
  /// Makes the next switch to this fiber call `entry`, which must not return.
  /// Whatever the fiber was doing is dropped. A fiber that is never reset can
  /// stand for the thread's own stack.
  void reset(void (*entry)());

  /// Suspends this fiber, which must be running, and resumes `next`.
  void switchTo(Fiber &next);

  bool hasOnStack(const void *address) const {
    return uintptr_t(address) - uintptr_t(stack.get()) < kStackBytes;
  }

private:
  // Kernels do not recurse, but are not optimised, so each value of a long one
  // has a slot. Pages cost nothing until used.
  static constexpr size_t kStackBytes = size_t(1) << 20;

  std::unique_ptr<char[]> stack;
#if defined(__x86_64__)
  void *stackPointer = nullptr;
#else
  ucontext_t context;
#endif
};

} // namespace mlir::hop::simulator

#endif // HOP_TEST_BACKENDS_CUDA_SIMULATOR_FIBER_H
