//===- ShortenMinMax.h - Float min and max for x86 --------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_SHORTENMINMAX_H
#define HOP_BACKENDS_COMMON_LLVM_SHORTENMINMAX_H

#include "llvm/IR/PassManager.h"

namespace mlir::hop {

struct ShortenMinMax : llvm::PassInfoMixin<ShortenMinMax> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &);
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_SHORTENMINMAX_H
