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
  std::string code = JitProgram::serialize();
  std::string arguments = std::to_string(numArguments);
  SmallVector<StringRef> fields{code, arguments};
  for (const AsmResourceBlob &packed : weights)
    fields.push_back(llvm::toStringRef(packed.getData()));
  return joinFields(fields);
}

llvm::Expected<std::unique_ptr<Program>>
CpuProgram::deserialize(StringRef bytes, const HostTarget &host,
                        ThreadPool &pool) {
  auto fields = splitAllFields(bytes);
  if (!fields)
    return fields.takeError();
  unsigned numArguments = 0;
  if (fields->size() < 2 || !llvm::to_integer((*fields)[1], numArguments))
    return makeDamageError();
  auto program = std::make_unique<CpuProgram>(pool, numArguments);
  for (StringRef packed : llvm::drop_begin(*fields, 2))
    program->addWeights({packed.data(), packed.size()});
  if (llvm::Error error = program->load(fields->front(), host))
    return error;
  return program;
}

} // namespace mlir::hop
