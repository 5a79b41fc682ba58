//===- HostEmitter.h - All that is outside instances ------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CUDA_HOST_HOSTEMITTER_H
#define HOP_BACKENDS_CUDA_HOST_HOSTEMITTER_H

#include "backends/cuda/host/CudaEmitter.h"
#include "backends/cuda/host/DeviceScalars.h"
#include "backends/cuda/kernels/StageLoops.h"

namespace mlir::hop::cuda {

/// Emits the host's part of a program, and the kernels that it launches one
/// after another, each on the whole device:
///
///   a stage         a kernel, or two for a long reduction
///   a product       cuBLAS, or a kernel if the run time declines
///   a cond          the kernels of both branches, each of which tests the
///                   predicate; or, around cuBLAS, a branch on the host
///   a gather        one kernel for all the trips of its loops
///   any other loop  a loop on the host, which the run time makes a graph
class HostEmitter : public CudaEmitter {
public:
  using CudaEmitter::CudaEmitter;

private:
  static constexpr int64_t kBlockThreads = 256;

  void emit(Operation *op) override;
  void emitBlock(Block &block) override;
  void emitStage(StageOp op, LoopNest nest) override;
  void emitStore(Value value, Value pointer) override;
  Value emitStatusIsOk() override;
  Value emitIsCancelled() override;
  void emitWait() override;
  void emitKernelBody(function_ref<void()> body) override;

  void emitHostLoad(memref::LoadOp op);
  bool needsHostBranch(CondOp op);
  void emitGuardedBranches(CondOp op);

  // HostStages.cpp
  bool isLibraryProduct(StageOp op) const;
  void emitProduct(StageOp op, const LoopNest &nest);
  void emitGridStage(const LoopNest &nest);
  void emitSplitReduction(const LoopNest &nest, int64_t lanes, int64_t parts);
  /// Gives each `lanes` threads an output of `nest`.
  void launchStage(const LoopNest &nest, int64_t lanes,
                   ArrayRef<LoopNest::Operand> partials = {});

  // HostGathers.cpp
  static bool hasIndependentTrips(WhileLoopOp op);
  void launchTrips(WhileLoopOp op);
  void emitTrips(WhileLoopOp op);

  DeviceScalars deviceScalars;
  /// Whether the enclosing branches are the ones taken; or null.
  Value guard;
  /// In the kernel of `launchTrips`, the threads that share the current trip.
  std::optional<Workers> tripWorkers;
};

} // namespace mlir::hop::cuda

#endif // HOP_BACKENDS_CUDA_HOST_HOSTEMITTER_H
