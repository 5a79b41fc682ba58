//===- CompileInParts.h - Runs LLVM on several threads ----------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_COMPILEINPARTS_H
#define HOP_BACKENDS_COMMON_LLVM_COMPILEINPARTS_H

#include "backends/common/llvm/HostTarget.h"
#include "mlir/Support/LLVM.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::hop {

/// Optimises `module`, which is used up, and gives object files that are to be
/// linked together. `bitcode` holds the same module, for up to `threads`
/// threads.
llvm::Expected<std::vector<std::string>> compileInParts(llvm::Module &module,
                                                        StringRef bitcode,
                                                        const HostTarget &host,
                                                        unsigned threads);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_COMPILEINPARTS_H
