//===- EntryPoints.h - The functions of a compiled program ------*- C++ -*-===//

#ifndef HOP_BACKENDS_LLVM_ENTRYPOINTS_H
#define HOP_BACKENDS_LLVM_ENTRYPOINTS_H

#include "backends/llvm/JitModule.h"
#include "lib/runtime/CallContext.h"

namespace mlir::hop {

struct EntryPoints {
  WorkspaceBytesFn workspaceBytes = nullptr;
  ResultExtentsFn resultExtents = nullptr;
  RunFn run = nullptr;

  llvm::Error lookUp(const JitModule &jit) {
    return llvm::joinErrors(
        llvm::joinErrors(jit.lookup<WorkspaceBytesFn>(kWorkspaceBytesName)
                             .moveInto(workspaceBytes),
                         jit.lookup<ResultExtentsFn>(kResultExtentsName)
                             .moveInto(resultExtents)),
        jit.lookup<RunFn>(kRunName).moveInto(run));
  }
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_LLVM_ENTRYPOINTS_H
