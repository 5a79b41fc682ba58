//===- EntryBuilder.cpp - Builds a library's own functions ----------------===//

#include "backends/common/aot/EntryBuilder.h"

namespace mlir::hop::entry {

Function *EntryBuilder::start(const Twine &suffix, llvm::Type *result,
                              ArrayRef<llvm::Type *> parameters) {
  Function *function = Function::Create(
      llvm::FunctionType::get(result, parameters, /*isVarArg=*/false),
      suffix.str().front() == '.' ? Function::InternalLinkage
                                  : Function::ExternalLinkage,
      signature.name + suffix, module);
  function->setUWTableKind(llvm::UWTableKind::Default);
  SetInsertPoint(llvm::BasicBlock::Create(getContext(), "", function));
  return function;
}

void EntryBuilder::ifThen(Value condition, function_ref<void()> body) {
  Function *function = GetInsertBlock()->getParent();
  auto *taken = llvm::BasicBlock::Create(getContext(), "", function);
  auto *rest = llvm::BasicBlock::Create(getContext(), "", function);
  CreateCondBr(condition, taken, rest);
  SetInsertPoint(taken);
  body();
  if (!GetInsertBlock()->getTerminator())
    CreateBr(rest);
  SetInsertPoint(rest);
}

void EntryBuilder::returnIf(Value condition, Value status) {
  ifThen(condition, [&] {
    CreateRet(CreateTrunc(status, getCurrentFunctionReturnType()));
  });
}

Value EntryBuilder::allocate(llvm::Type *type, int64_t count) {
  llvm::BasicBlock &entry = GetInsertBlock()->getParent()->front();
  return llvm::IRBuilder<>(&entry, entry.begin())
      .CreateAlloca(llvm::ArrayType::get(type, count));
}

Value EntryBuilder::newContext() {
  Value context = allocate(contextType, 1);
  CreateStore(llvm::Constant::getNullValue(contextType), context);
  return context;
}

Value EntryBuilder::countBytes(int64_t argument, Value extents) {
  ArrayRef<Type> types = signature.type.getInputs();
  int64_t first = countExtents(types.take_front(argument));
  Value bytes = getInt64(countStaticBytes(types[argument]));
  for (int64_t i : llvm::seq(countExtents(types[argument])))
    bytes =
        CreateIntrinsic(llvm::Intrinsic::smul_fix_sat, i64,
                        {bytes, load(i64, extents, first + i), getInt32(0)});
  return bytes;
}

} // namespace mlir::hop::entry
