//===- KernelBuilder.h - One kernel, while it is being built ----*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_KERNELBUILDER_H
#define HOP_BACKENDS_CUDA_KERNELBUILDER_H

#include "backends/codegen/CodeBuilder.h"
#include "backends/cuda/runtime/Image.h"

namespace mlir::hop::cuda {

/// The body may use the host's values freely: they become parameters at the
/// end.
class KernelBuilder {
public:
  /// Adds a kernel to `kernels`, and moves `b` to its start.
  KernelBuilder(CodeBuilder &b, ModuleOp kernels, StringRef name,
                int64_t blockThreads);

  int64_t getBlockThreads() const { return info.blockThreads; }
  /// These are i64.
  Value getThread() const { return thread; }
  Value getBlock() const { return block; }
  Value getNumBlocks() const { return numBlocks; }

  /// Returns a generic pointer to shared memory.
  Value allocateShared(int64_t bytes);
  void onFirstThread(function_ref<void()> body);

  void barrier();
  /// A barrier that tells every thread whether any has a true `vote`.
  Value barrierAny(Value vote);
  /// Combines a scalar across each `lanes` neighbours, in a fixed order. All
  /// threads of the warp must take part.
  Value reduceLanes(ReduceKind kind, Value value, int64_t lanes);

  /// Ends the kernel. Returns the host's values for its parameters.
  SmallVector<Value> finish();
  const KernelInfo &getInfo() const { return info; }

private:
  Value shuffleXor(Value value, int64_t laneBits);

  CodeBuilder &b;
  ModuleOp kernels;
  LLVM::LLVMFuncOp function;
  KernelInfo info;
  Value thread, block, numBlocks;
};

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_KERNELBUILDER_H
