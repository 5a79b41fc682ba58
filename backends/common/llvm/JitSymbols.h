//===- JitSymbols.h - Names for compiled code in gdb and perf ---*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_JITSYMBOLS_H
#define HOP_BACKENDS_COMMON_LLVM_JITSYMBOLS_H

namespace llvm {
class JITEventListener;
} // namespace llvm

namespace mlir::hop {

/// Tells a debugger of each function that is loaded or freed. If the
/// environment variable HOP_PERF is 1, it also writes them to a file for perf.
llvm::JITEventListener &getSymbolPublisher();

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_JITSYMBOLS_H
