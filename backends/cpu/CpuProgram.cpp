//===- CpuProgram.cpp - A compiled function for the host ------------------===//

#include "backends/cpu/CpuProgram.h"
#include "runtime/FlushDenormals.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::hop {

void CpuProgram::addWeights(ArrayRef<char> bytes) {
  weights.push_back(
      HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, kBufferAlignment));
}

llvm::Expected<Status> CpuProgram::run(const void *const *args,
                                       void *const *results, void *workspace,
                                       CallContext &context) const {
  SmallVector<const void *, 32> all;
  if (!weights.empty()) {
    all.append(args, args + numArguments);
    for (const AsmResourceBlob &packed : weights)
      all.push_back(packed.getData().data());
    args = all.data();
  }
  FlushDenormals flush;
  pool.attach(context);
  return runFn(args, results, workspace, &context);
}

std::string CpuProgram::serialize() const {
  SmallVector<StringRef> all;
  for (const AsmResourceBlob &packed : weights)
    all.push_back(llvm::toStringRef(packed.getData()));
  return joinFields({JitProgram::serialize(), std::to_string(numArguments),
                     std::to_string(all.size()), joinFields(all)});
}

llvm::Expected<std::unique_ptr<Program>>
CpuProgram::deserialize(StringRef bytes, const HostTarget &host,
                        ThreadPool &pool) {
  StringRef code, arguments, count, joined;
  if (llvm::Error error =
          splitFields(bytes, {&code, &arguments, &count, &joined}))
    return error;
  // The fields have passed their checksum, so these are numbers.
  auto program =
      std::make_unique<CpuProgram>(pool, std::stoul(arguments.str()));
  SmallVector<StringRef> all(std::stoul(count.str()));
  if (llvm::Error error =
          splitFields(joined, llvm::to_vector(llvm::make_pointer_range(all))))
    return error;
  for (StringRef packed : all)
    program->addWeights({packed.data(), packed.size()});
  if (llvm::Error error = program->load(code, host))
    return error;
  return program;
}

} // namespace mlir::hop
