//===- LLVMCodegen.h - From LLVM IR to machine code -------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_LLVMCODEGEN_H
#define HOP_BACKENDS_COMMON_LLVM_LLVMCODEGEN_H

#include "backends/common/llvm/HostTarget.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

#include <string>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir::hop {

/// Gives `module` the machine's triple and data layout.
void setTarget(llvm::Module &module, llvm::TargetMachine &machine);

/// Verifies `module` and runs a short list of passes. Emitters have vectorised
/// and tiled already, so no pass here does. Only `alwaysinline` functions are
/// inlined.
llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine);

/// Sets the target of a module of host code, and optimises it. `machine` comes
/// from `host`.
llvm::Error optimizeForHost(llvm::Module &module, const HostTarget &host,
                            llvm::TargetMachine &machine);

/// Returns an object file or assembly. `module` is used up.
llvm::Expected<std::string> emitCode(llvm::Module &module,
                                     llvm::TargetMachine &machine,
                                     llvm::CodeGenFileType kind);

/// Does `optimizeForHost` and then `emitCode`.
llvm::Expected<std::string> compileForHost(llvm::Module &module,
                                           const HostTarget &host,
                                           llvm::CodeGenFileType kind);

std::string writeBitcode(const llvm::Module &module);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_LLVMCODEGEN_H
