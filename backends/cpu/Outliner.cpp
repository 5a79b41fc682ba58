//===- Outliner.cpp - Emits code as a function of its own -----------------===//

#include "backends/cpu/Outliner.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::hop {

func::FuncOp Outliner::build(StringRef name, TypeRange inputs,
                             function_ref<void(ValueRange)> body) {
  OpBuilder::InsertionGuard guard(b);
  func::FuncOp function = b.startFunction(*module, name, inputs, {});
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(b.getContext(), LLVM::Linkage::Internal));
  body(function.getArguments());
  func::ReturnOp::create(b);
  return function;
}

static llvm::hash_code hashBody(func::FuncOp function) {
  llvm::hash_code hash = 0;
  function.getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
  });
  return hash;
}

void Outliner::call(StringRef name, function_ref<void()> body) {
  func::FuncOp function = build(name, {}, [&](ValueRange) { body(); });
  // Stages that differ only in their weights then share a function.
  SmallVector<Value> captures =
      findCaptures(function.getBody(), /*copiesAddresses=*/false);
  for (Value value : captures)
    replaceAllUsesInRegionWith(
        value, function.front().addArgument(value.getType(), value.getLoc()),
        function.getBody());
  function.setType(b.getFunctionType(ValueRange(captures).getTypes(), {}));

  SmallVector<func::FuncOp, 1> &similar = known[hashBody(function)];
  auto *equal = llvm::find_if(similar, [&](func::FuncOp other) {
    return OperationEquivalence::isRegionEquivalentTo(
        &other.getBody(), &function.getBody(),
        OperationEquivalence::IgnoreLocations);
  });
  if (equal == similar.end())
    similar.push_back(function);
  else
    std::exchange(function, *equal).erase();
  func::CallOp::create(b, function, captures);
}

std::pair<Value, Value> Outliner::makeTask(StringRef name,
                                           function_ref<void(Value)> body) {
  func::FuncOp task = build(name, {b.getPointerType(), b.getI64Type()},
                            [&](ValueRange arguments) { body(arguments[1]); });

  // What the task takes from its caller travels in a closure of 8-byte slots.
  SmallVector<Value> captures = findCaptures(task.getBody());
  Value closure = b.allocateOnStack(b.getI64Type(), captures.size() + 1);
  for (auto [slot, value] : llvm::enumerate(captures)) {
    b.store(value, b.advance(closure, b.getI64Type(), b.i64(slot)));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&task.front());
    replaceAllUsesInRegionWith(
        value, b.loadSlot(value.getType(), task.getArgument(0), slot),
        task.getBody());
  }
  return {func::ConstantOp::create(b, task.getFunctionType(), name), closure};
}

} // namespace mlir::hop
