//===- Exchange.cpp - How the blocks of a team share values ---------------===//

#include "backends/cuda/kernels/Exchange.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::hop::cuda {

using Compare = arith::CmpIPredicate;
/// LLVM's name for PTX's `.gpu` scope.
constexpr StringLiteral kDeviceScope = "device";

Exchange::Exchange(CodeBuilder &b, KernelBuilder &kernel, const Team &team,
                   int64_t mailboxBytes, Value instance, int64_t instances,
                   ScratchAllocator allocateScratch)
    : b(b), kernel(kernel), team(team), mailboxBytes(mailboxBytes),
      rounds(b.allocateOnStack(b.getI64Type(), 1)) {
  b.store(b.i64(0), rounds);
  if (team.scope == InstanceScope::Cluster) {
    mailboxes = kernel.allocateShared(2 * mailboxBytes);
    // A block's shared memory may be written only once the block has started.
    // All writes come before a meeting, so none can come after it has ended.
    meetInCluster();
    return;
  }
  int64_t teamBytes =
      kCacheLineBytes + llvm::alignTo(2 * mailboxBytes, kCacheLineBytes);
  arrivals = b.advance(allocateScratch(instances * teamBytes), b.getI8Type(),
                       b.mul(instance, b.i64(teamBytes)));
  mailboxes = b.advance(arrivals, b.getI8Type(), b.i64(kCacheLineBytes));
}

Value Exchange::open() {
  Value parity =
      arith::AndIOp::create(b, b.load(b.getI64Type(), rounds), b.i64(1));
  return b.advance(mailboxes, b.getI8Type(),
                   b.mul(parity, b.i64(mailboxBytes)));
}

void Exchange::send(Value value, Value address, Value lane, int64_t lanes) {
  int64_t copies = team.scope == InstanceScope::Cluster ? team.blocks : 1;
  Value sends =
      lanes > copies ? b.compare(Compare::ult, lane, b.i64(copies)) : Value();
  b.ifThen(sends, [&] {
    if (team.scope == InstanceScope::Grid)
      return b.store(value, address);
    for (int64_t first = 0; first < copies; first += lanes) {
      Value rank = b.createOrFold<arith::TruncIOp>(b.getI32Type(),
                                                   b.add(lane, b.i64(first)));
      b.store(value, kernel.callIntrinsic("llvm.nvvm.mapa", b.getPointerType(),
                                          {address, rank}));
    }
  });
}

void Exchange::meet() {
  Value round = b.add(b.load(b.getI64Type(), rounds), b.i64(1));
  b.store(round, rounds);
  team.scope == InstanceScope::Cluster ? meetInCluster() : meetInGrid(round);
}

/// By default, the arrival releases and the wait acquires. Without `.aligned`,
/// the threads of a warp need not come together.
void Exchange::meetInCluster() {
  kernel.callIntrinsic("llvm.nvvm.barrier.cluster.arrive", nullptr, {});
  kernel.callIntrinsic("llvm.nvvm.barrier.cluster.wait", nullptr, {});
}

/// One thread speaks for its block. The barriers on either side extend what its
/// fences release and acquire to the other threads. The count only grows, so a
/// block that is already in the next round cannot hide this one's end.
void Exchange::meetInGrid(Value round) {
  auto fence = [&] {
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acq_rel, kDeviceScope);
  };
  kernel.barrier();
  kernel.onFirstThread([&] {
    Value expected = b.mul(round, b.i64(team.blocks));
    fence();
    LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::add, arrivals, b.i64(1),
                              LLVM::AtomicOrdering::monotonic, kDeviceScope);
    auto poll = scf::WhileOp::create(b, TypeRange(), ValueRange());
    b.createBlock(&poll.getBefore());
    auto arrived =
        LLVM::LoadOp::create(b, b.getI64Type(), arrivals, sizeof(int64_t));
    arrived.setOrdering(LLVM::AtomicOrdering::monotonic);
    arrived.setSyncscope(kDeviceScope);
    scf::ConditionOp::create(b, b.compare(Compare::ult, arrived, expected),
                             ValueRange());
    b.createBlock(&poll.getAfter());
    scf::YieldOp::create(b);
    b.setInsertionPointAfter(poll);
    fence();
  });
  kernel.barrier();
}

} // namespace mlir::hop::cuda
