//===- HostCalls.cpp - Host code's calls of the run time ------------------===//

#include "backends/cuda/host/HostCalls.h"

namespace mlir::hop::cuda {

Value callHook(CodeBuilder &b, StringRef name, Type result,
               ValueRange operands) {
  auto run =
      b.getInsertionBlock()->getParent()->getParentOfType<func::FuncOp>();
  auto module = run->getParentOfType<ModuleOp>();
  // The context is the last argument of RunFn.
  SmallVector<Value> arguments{run.getArguments().back()};
  llvm::append_range(arguments, operands);
  std::string symbol = ("hop_cuda_" + name).str();
  auto hook = module.lookupSymbol<func::FuncOp>(symbol);
  if (!hook) {
    OpBuilder top = OpBuilder::atBlockBegin(module.getBody());
    hook = func::FuncOp::create(
        top, b.getLoc(), symbol,
        b.getFunctionType(ValueRange(arguments).getTypes(),
                          result ? TypeRange(result) : TypeRange()));
    hook.setPrivate();
  }
  auto call = func::CallOp::create(b, hook, arguments);
  return result ? call.getResult(0) : nullptr;
}

Value packWords(CodeBuilder &b, ValueRange values) {
  Value words = b.allocateOnStack(b.getI64Type(), values.size());
  for (auto [i, value] : llvm::enumerate(values)) {
    Value word = b.advance(words, b.getI64Type(), b.i64(i));
    // Equal launches must have equal words, or no graph would be found again.
    Type type = value.getType();
    if (type.isIntOrFloat() && type.getIntOrFloatBitWidth() < 64)
      b.store(b.i64(0), word);
    b.store(value, word);
  }
  return words;
}

} // namespace mlir::hop::cuda
