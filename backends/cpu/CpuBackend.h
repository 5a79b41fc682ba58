//===- CpuBackend.h - Compiles for the host ---------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_CPU_CPUBACKEND_H
#define HOP_BACKENDS_CPU_CPUBACKEND_H

#include "backends/common/Backend.h"
#include "backends/common/aot/Library.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::hop {

/// Programs use at most `threads` threads, the caller's among them; 0 stands
/// for the default of ThreadPool. With `openMp` they are OpenMP's, if the
/// process has that. The only error is a bad HOP_CPU.
llvm::Expected<std::unique_ptr<Backend>> createCpuBackend(unsigned threads,
                                                          bool openMp = false);

/// Adds the phases from tensors to planned buffers. `stateArguments` is the
/// option of --hop-assign-layouts.
void buildCpuPipeline(OpPassManager &passes, const HostTarget &host,
                      int64_t threads, ArrayRef<int64_t> stateArguments = {});

/// See LowerLibraryFn.
FailureOr<LibrarySpec> lowerCpuLibrary(ModuleOp module,
                                       const ::hop::LibraryOptions &options);

} // namespace mlir::hop

#endif // HOP_BACKENDS_CPU_CPUBACKEND_H
