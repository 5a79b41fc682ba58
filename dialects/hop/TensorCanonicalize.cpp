//===- TensorCanonicalize.cpp - Simplifies the structural ops -------------===//

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

OpFoldResult CloneOp::fold(FoldAdaptor) { return getInput(); }
OpFoldResult MatmulOp::fold(FoldAdaptor) { return {}; }
OpFoldResult BroadcastOp::fold(FoldAdaptor) { return {}; }
OpFoldResult TransposeOp::fold(FoldAdaptor) { return {}; }
OpFoldResult ReshapeOp::fold(FoldAdaptor) { return {}; }
OpFoldResult SliceOp::fold(FoldAdaptor) { return {}; }
OpFoldResult ConcatenateOp::fold(FoldAdaptor) { return {}; }
OpFoldResult PadOp::fold(FoldAdaptor) { return {}; }
OpFoldResult FlipOp::fold(FoldAdaptor) { return {}; }
OpFoldResult ReduceOp::fold(FoldAdaptor) { return {}; }
OpFoldResult LogSumExpOp::fold(FoldAdaptor) { return {}; }
OpFoldResult DynamicSliceOp::fold(FoldAdaptor) { return {}; }
OpFoldResult DynamicUpdateSliceOp::fold(FoldAdaptor) { return {}; }
void BroadcastOp::getCanonicalizationPatterns(RewritePatternSet &,
                                              MLIRContext *) {}
void TransposeOp::getCanonicalizationPatterns(RewritePatternSet &,
                                              MLIRContext *) {}
void ReshapeOp::getCanonicalizationPatterns(RewritePatternSet &,
                                            MLIRContext *) {}
void SliceOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
void ReduceOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {
}
void DynamicSliceOp::getCanonicalizationPatterns(RewritePatternSet &,
                                                 MLIRContext *) {}

} // namespace mlir::hop
