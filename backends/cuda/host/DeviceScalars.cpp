//===- DeviceScalars.cpp - Scalars the host need not wait for -------------===//

#include "backends/cuda/host/DeviceScalars.h"
#include "backends/cuda/host/HostCalls.h"
#include "mlir/IR/Iterators.h"

namespace mlir::hop::cuda {

static bool isArithmetic(Operation *op) {
  return op && op->getNumRegions() == 0 && op->getNumResults() != 0 &&
         isMemoryEffectFree(op);
}

Value DeviceScalars::read(CodeBuilder &b, Type type, Value pointer) {
  Value bits =
      callHook(b, "read", b.getI64Type(), {pointer, b.i64(elementBytes(type))});
  reads.insert(bits.getDefiningOp());
  Type stored = b.getStoredType(type);
  if (unsigned width = stored.getIntOrFloatBitWidth(); width < 64)
    bits = arith::TruncIOp::create(b, b.getIntegerType(width), bits);
  if (bits.getType() != stored)
    bits = arith::BitcastOp::create(b, stored, bits);
  // Folding could see through a cast, but not through this.
  Value scalar = LLVM::FreezeOp::create(b, b.fromStored(bits, type));
  addresses[scalar] = pointer;
  return scalar;
}

bool DeviceScalars::isOnDevice(Value value) {
  if (addresses.contains(value))
    return true;
  Operation *op = value.getDefiningOp();
  if (addresses.empty() || !isArithmetic(op))
    return false;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  bool answer = llvm::any_of(
      op->getOperands(), [&](Value operand) { return isOnDevice(operand); });
  return known[value] = answer;
}

Value DeviceScalars::sink(CodeBuilder &b, Value value, IRMapping &sunk) {
  if (sunk.contains(value) || !isOnDevice(value))
    return sunk.lookupOrDefault(value);
  if (Value address = addresses.lookup(value)) {
    sunk.map(value, b.load(value.getType(), sink(b, address, sunk)));
  } else {
    Operation *op = value.getDefiningOp();
    for (Value operand : op->getOperands())
      sink(b, operand, sunk);
    b.clone(*op, sunk);
  }
  return sunk.lookup(value);
}

void DeviceScalars::sinkInto(Region &kernel) {
  SmallVector<OpOperand *> uses;
  kernel.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (!kernel.isAncestor(use.get().getParentRegion()) &&
          isOnDevice(use.get()))
        uses.push_back(&use);
  });
  CodeBuilder b(kernel.getLoc(), OpBuilder::atBlockBegin(&kernel.front()));
  IRMapping sunk;
  for (OpOperand *use : uses)
    use->set(sink(b, use->get(), sunk));
}

void DeviceScalars::dropUnusedReads(Operation *function) {
  function->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op->use_empty() && (isArithmetic(op) || reads.contains(op)))
      op->erase();
  });
}

} // namespace mlir::hop::cuda
