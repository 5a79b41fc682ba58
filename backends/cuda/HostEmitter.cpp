//===- HostEmitter.cpp - Control flow outside instances -------------------===//

#include "backends/cuda/HostEmitter.h"
#include "backends/cuda/HostCalls.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::hop::cuda {

/// A kernel that returns at once still takes about 2 microseconds, and a wait
/// for the device about as long as this many of those.
constexpr int64_t kMostGuardedKernels = 32;

void HostEmitter::emit(Operation *op) {
  b.setLoc(op->getLoc());
  if (auto loop = dyn_cast<WhileLoopOp>(op)) {
    if (tripWorkers)
      return emitTrips(loop);
    if (!kernel && hasIndependentTrips(loop))
      return launchTrips(loop);
  }
  if (auto load = dyn_cast<memref::LoadOp>(op); load && !kernel)
    return emitHostLoad(load);
  if (auto cond = dyn_cast<CondOp>(op);
      cond && !kernel && !needsHostBranch(cond))
    return emitGuardedBranches(cond);
  if (isa<ReportTapeOp>(op) && !kernel)
    return onOneThread([&] { CudaEmitter::emit(op); });
  CudaEmitter::emit(op);
}

void HostEmitter::emitBlock(Block &block) {
  CudaEmitter::emitBlock(block);
  if (&block == &source.front())
    deviceScalars.dropUnusedReads(b.getInsertionBlock()->getParentOp());
}

void HostEmitter::emitStage(StageOp op, LoopNest nest) {
  if (tripWorkers)
    emitStageLoops(b, *kernel, nest, {*tripWorkers});
  else if (kernel)
    CudaEmitter::emitStage(op, std::move(nest));
  else if (isLibraryProduct(op))
    emitProduct(op, nest);
  else
    emitGridStage(nest);
}

void HostEmitter::emitStore(Value value, Value pointer) {
  if (!tripWorkers)
    return CudaEmitter::emitStore(value, pointer);
  b.ifThen(b.compare(arith::CmpIPredicate::eq, tripWorkers->number, b.i64(0)),
           [&] { b.store(value, pointer); });
}

Value HostEmitter::emitStatusIsOk() {
  if (kernel)
    return CudaEmitter::emitStatusIsOk();
  return b.compare(arith::CmpIPredicate::ne,
                   callHook(b, "is_ok", b.getI64Type()), b.i64(0));
}

void HostEmitter::emitKernelBody(function_ref<void()> body) {
  Region &region = *b.getInsertionBlock()->getParent();
  guard ? b.ifThen(guard, body) : body();
  deviceScalars.sinkInto(region);
}

/// The scalar's buffer may be reused before the kernels that want it run, so
/// they get a copy. Its address may be out of bounds in a branch not taken.
void HostEmitter::emitHostLoad(memref::LoadOp op) {
  Type type = op.getType();
  const Buffer &buffer = buffers.at(op.getMemRef());
  Value address = b.advance(buffer.base, type, buffer.offset);
  if (!buffer.isReadOnly || guard) {
    Value copy = allocateScratch(elementBytes(type));
    onOneThread([&] { b.store(b.load(type, address), copy); });
    address = copy;
  }
  scalars[op] = deviceScalars.read(b, type, address);
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

bool HostEmitter::needsHostBranch(CondOp op) {
  // A cond within a guarded one has passed these tests as part of that.
  if (guard)
    return false;
  if (!deviceScalars.isOnDevice(scalars.at(op.getPredicate())))
    return true;
  int64_t kernels = 0;
  WalkResult walk = op.walk<WalkOrder::PreOrder>([&](Operation *inner) {
    auto stage = dyn_cast<StageOp>(inner);
    auto loop = dyn_cast<WhileLoopOp>(inner);
    if ((stage && isLibraryProduct(stage)) ||
        (loop && !hasIndependentTrips(loop)))
      return WalkResult::interrupt();
    if (!isa<StageOp, WhileLoopOp, ParallelOp>(inner))
      return WalkResult::advance();
    ++kernels;
    return WalkResult::skip();
  });
  return walk.wasInterrupted() || kernels > kMostGuardedKernels;
}

void HostEmitter::emitGuardedBranches(CondOp op) {
  Value predicate = scalars.at(op.getPredicate());
  auto emitBranch = [&](Block &branch, Value isTaken) {
    // Unlike `and`, a selection ignores what a branch not taken has computed.
    Value no = arith::ConstantIntOp::create(b, 0, /*width=*/1);
    llvm::SaveAndRestore inBranch(
        guard,
        guard ? arith::SelectOp::create(b, guard, isTaken, no) : isTaken);
    emitBlock(branch);
    return llvm::map_to_vector(branch.back().getOperands(), [&](Value value) {
      if (!isa<MemRefType>(value.getType()))
        return scalars.at(value);
      const Buffer &buffer = buffers.at(value);
      return b.advance(buffer.base, elementTypeOf(value), buffer.offset);
    });
  };
  SmallVector<Value> onTrue = emitBranch(*op.getThenBlock(), predicate);
  Value yes = arith::ConstantIntOp::create(b, 1, /*width=*/1);
  SmallVector<Value> onFalse =
      emitBranch(*op.getElseBlock(), arith::XOrIOp::create(b, predicate, yes));
  for (auto [result, first, second] :
       llvm::zip(op.getResults(), onTrue, onFalse)) {
    Value picked = LLVM::SelectOp::create(b, predicate, first, second);
    if (isa<MemRefType>(result.getType()))
      buffers[result] = {picked, b.i64(0), {}, {}};
    else
      scalars[result] = picked;
  }
}

} // namespace mlir::hop::cuda
