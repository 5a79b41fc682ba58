//===- CpuProgram.h - A compiled function for the host ----------*- C++ -*-===//

#ifndef HOP_BACKENDS_CPU_CPUPROGRAM_H
#define HOP_BACKENDS_CPU_CPUPROGRAM_H

#include "backends/common/llvm/JitProgram.h"
#include "mlir/IR/AsmState.h"
#include "runtime/ThreadPool.h"

namespace mlir::hop {

/// Its code takes the caller's arguments, and then the weights that were packed
/// while compiling.
class CpuProgram : public JitProgram {
public:
  CpuProgram(ThreadPool &pool, unsigned numArguments)
      : pool(pool), numArguments(numArguments) {}

  /// Keeps a copy of `bytes`, as the code's next argument.
  void addWeights(ArrayRef<char> bytes);

  llvm::Expected<Status> run(const void *const *args, void *const *results,
                             void *workspace,
                             CallContext &context) const override;

  std::string serialize() const override;
  static llvm::Expected<std::unique_ptr<Program>>
  deserialize(StringRef bytes, const HostTarget &host, ThreadPool &pool);

private:
  ThreadPool &pool;
  unsigned numArguments;
  std::vector<AsmResourceBlob> weights;
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_CPU_CPUPROGRAM_H
