//===- ControlFlowCanonicalize.cpp - Simplifies loops and branches --------===//

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

void ScanOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
void CondOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
void WhileLoopOp::getCanonicalizationPatterns(RewritePatternSet &,
                                              MLIRContext *) {}

} // namespace mlir::hop
