//===- WidenByShuffle.h - Loads bf16 as f32 in one step ---------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_WIDENBYSHUFFLE_H
#define HOP_BACKENDS_COMMON_LLVM_WIDENBYSHUFFLE_H

#include "llvm/IR/PassManager.h"

namespace mlir::hop {

/// For AVX2. It must follow the last InstCombine.
struct WidenByShuffle : llvm::PassInfoMixin<WidenByShuffle> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &);
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_WIDENBYSHUFFLE_H
