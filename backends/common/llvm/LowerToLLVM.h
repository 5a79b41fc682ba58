//===- LowerToLLVM.h - From an emitter's IR to LLVM IR ----------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_LOWERTOLLVM_H
#define HOP_BACKENDS_COMMON_LLVM_LOWERTOLLVM_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir::hop {

/// Adds the passes that leave only the LLVM dialect in a module of func, scf,
/// arith, math, 1-d vector and LLVM ops. `index` becomes i64. Math that is not
/// an instruction calls libm's function, with `mathPrefix` before its name. A
/// CPU has no prefix, and gets most of those functions inline, as vector code.
void buildLowerToLLVMPipeline(OpPassManager &passes, StringRef mathPrefix = "",
                              bool convertsHalves = false);

/// Translates a module in the LLVM dialect. On failure, emits a diagnostic and
/// returns null.
std::unique_ptr<llvm::Module> translateToLLVMIR(ModuleOp module,
                                                llvm::LLVMContext &context);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_LOWERTOLLVM_H
