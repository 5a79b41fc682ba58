//===- CudaEmitter.cpp - Kernels, and the host code for them --------------===//

#include "backends/cuda/CudaEmitter.h"
#include "backends/cuda/CudaProgram.h"
#include "backends/cuda/StageLoops.h"
#include "backends/cuda/ThreadMapping.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::hop::cuda {

/// Enough to keep a multiprocessor busy. Larger stages go round again.
constexpr int64_t kMostBlocksPerMultiprocessor = 32;

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

Value CudaEmitter::callHook(StringRef name, Type result, ValueRange operands) {
  SmallVector<Value> arguments{context};
  llvm::append_range(arguments, operands);
  auto hook = module->lookupSymbol<func::FuncOp>(name);
  if (!hook) {
    OpBuilder top = OpBuilder::atBlockBegin(module->getBody());
    hook = func::FuncOp::create(
        top, b.getLoc(), name,
        b.getFunctionType(ValueRange(arguments).getTypes(),
                          result ? TypeRange(result) : TypeRange()));
    hook.setPrivate();
  }
  auto call = func::CallOp::create(b, hook, arguments);
  return result ? call.getResult(0) : nullptr;
}

void CudaEmitter::launch(StringRef prefix, Value blocks, int64_t blockThreads,
                         function_ref<void()> body) {
  Value deviceContext = callHook(hooks::kDeviceContext, b.getPointerType());
  SmallVector<Value> parameters;
  {
    OpBuilder::InsertionGuard guard(b);
    KernelBuilder builder(b, kernels, makeName(prefix), blockThreads);
    llvm::SaveAndRestore inKernel(kernel, &builder);
    llvm::SaveAndRestore onDevice(context, deviceContext);
    body();
    parameters = builder.finish();
    kernelInfos.push_back(builder.getInfo());
  }
  if (!llvm::is_contained(parameters, deviceContext))
    deviceContext.getDefiningOp()->erase();

  Value slots = b.allocateOnStack(b.getI64Type(), parameters.size());
  for (auto [i, parameter] : llvm::enumerate(parameters))
    b.store(parameter, b.advance(slots, b.getI64Type(), b.i64(i)));
  callHook(hooks::kLaunch, nullptr,
           {b.i64(kernelInfos.size() - 1), blocks, slots});
}

void CudaEmitter::emitParallel(ParallelOp op) {
  launch("hop_loop_", b.i64(op.getCount()), getBlockThreads(op), [&] {
    scalars[op.getInstance()] = kernel->getBlock();
    emitBlock(*op.getBody());
  });
}

void CudaEmitter::emitStage(StageOp op, LoopNest nest) {
  if (kernel)
    return emitStageLoops(b, *kernel, nest, Scope::Block,
                          getLanesInBlock(op, kernel->getBlockThreads()));

  GridMapping mapping = getGridMapping(op, multiprocessors);
  Value blocks = b.createOrFold<arith::CeilDivUIOp>(
      countOutputs(b, nest), b.i64(mapping.blockThreads / mapping.lanes));
  blocks = b.createOrFold<arith::MinUIOp>(
      blocks, b.i64(multiprocessors * kMostBlocksPerMultiprocessor));
  launch("hop_stage_", blocks, mapping.blockThreads,
         [&] { emitStageLoops(b, *kernel, nest, Scope::Grid, mapping.lanes); });
}

void CudaEmitter::onOneThread(function_ref<void()> body) {
  if (kernel)
    return kernel->onFirstThread(body);
  launch("hop_scalar_", b.i64(1), /*blockThreads=*/1, body);
}

bool CudaEmitter::accepts(Operation *op) const {
  bool inKernel = op->getParentOfType<ParallelOp>() != nullptr;
  if (isa<gpu::BarrierOp, WhileLoopOp, memref::AllocaOp>(op))
    return inKernel && (isa<gpu::BarrierOp>(op) || Emitter::accepts(op));
  return Emitter::accepts(op) &&
         !(inKernel && isa<ParallelOp, ConstantBufferOp>(op));
}

void CudaEmitter::emit(Operation *op) {
  if (isa<gpu::BarrierOp>(op))
    return kernel->barrier();
  Emitter::emit(op);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value CudaEmitter::emitAlloca(MemRefType type) {
  return kernel->allocateShared(type.getNumElements() * elementBytes(type));
}

Value CudaEmitter::emitConstant(DenseElementsAttr data) {
  size_t bytes = elementBytes(data.getElementType());
  size_t offset = llvm::alignTo(constants.size(),
                                data.size() > 1 ? kBufferAlignment : bytes);
  constants.resize(offset);
  if (data.getElementType().isInteger(1))
    llvm::append_range(constants, data.getValues<bool>());
  // The raw data of a splat is one element.
  while (constants.size() < offset + data.size() * bytes)
    llvm::append_range(constants, data.getRawData());
  return b.advance(callHook(hooks::kConstants, b.getPointerType()),
                   b.getI8Type(), b.i64(offset));
}

Value CudaEmitter::emitLoad(Type type, Value pointer) {
  if (kernel)
    return b.load(type, pointer);
  Value copy = b.allocateOnStack(b.getI64Type(), 1);
  b.store(callHook(hooks::kRead, b.getI64Type(),
                   {pointer, b.i64(elementBytes(type))}),
          copy);
  return b.load(type, copy);
}

void CudaEmitter::emitStore(Value value, Value pointer) {
  onOneThread([&] { b.store(value, pointer); });
}

//===----------------------------------------------------------------------===//
// The call's status
//===----------------------------------------------------------------------===//

/// The status may change at any time, so one thread reads it for the block.
Value CudaEmitter::emitStatusIsOk() {
  Value isFirst =
      b.compare(arith::CmpIPredicate::eq, kernel->getThread(), b.i64(0));
  auto vote =
      scf::IfOp::create(b, b.getI1Type(), isFirst, /*withElseRegion=*/true);
  b.setInsertionPointToStart(vote.thenBlock());
  scf::YieldOp::create(b, Emitter::emitStatusIsOk());
  b.setInsertionPointToStart(vote.elseBlock());
  scf::YieldOp::create(b, isFirst);
  b.setInsertionPointAfter(vote);
  return kernel->barrierAny(vote.getResult(0));
}

void CudaEmitter::emitReport(Status status, Value tapeNeeded) {
  onOneThread([&] { Emitter::emitReport(status, tapeNeeded); });
}

} // namespace mlir::hop::cuda
