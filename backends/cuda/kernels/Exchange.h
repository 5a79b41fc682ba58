//===- Exchange.h - How the blocks of a team share values -------*- C++ -*-===//
//
// In a round, blocks send values to a mailbox, meet, and read all of it. There
// are two mailboxes, used in turn, so one meeting a round is enough: a block
// cannot send in round n + 2 before every block has come to the meeting of
// round n + 1, and so has finished reading in round n.
//
// In a cluster each block has mailboxes in its shared memory, to which the
// others write. The blocks of a grid share theirs in global memory.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_CUDA_KERNELS_EXCHANGE_H
#define HOP_BACKENDS_CUDA_KERNELS_EXCHANGE_H

#include "backends/cuda/kernels/KernelBuilder.h"
#include "backends/cuda/teams/Team.h"

namespace mlir::hop::cuda {

/// Gives global memory that is zero when the kernel starts.
using ScratchAllocator = function_ref<Value(int64_t bytes)>;

/// Every thread of the team must run the code that this emits, except `send`.
class Exchange {
public:
  /// `instance` is the team's number, below `instances`.
  Exchange(CodeBuilder &b, KernelBuilder &kernel, const Team &team,
           int64_t mailboxBytes, Value instance, int64_t instances,
           ScratchAllocator allocateScratch);

  /// The mailbox of the round that starts. Its address is good until the next
  /// round has met.
  Value open();
  /// `address` is in that mailbox. Each of `lanes` threads, a power of two,
  /// must call this with the same value and its own number.
  void send(Value value, Value address, Value lane, int64_t lanes);
  void meet();

private:
  void meetInCluster();
  void meetInGrid(Value round);

  CodeBuilder &b;
  KernelBuilder &kernel;
  Team team;
  int64_t mailboxBytes;
  /// Pointers: to the first mailbox, to the thread's count of the rounds so
  /// far, and in a grid to the count of all blocks' arrivals.
  Value mailboxes, rounds, arrivals;
};

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_KERNELS_EXCHANGE_H
