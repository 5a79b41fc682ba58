//===- FoldLookups.h - Multiplies a table instead of its rows ---*- C++ -*-===//
//
// A layer that follows an embedding of letters or bytes can give only a few
// results:
//
//   %rows = hop.gather %table[%ids]            %products = matmul %table, %w
//   hop.scan over(%row = %rows) {       ->     hop.scan over(%id = %ids) {
//     matmul %row, %w                            hop.gather %products[%id]
//
//===----------------------------------------------------------------------===//

#ifndef HOP_API_FOLDLOOKUPS_H
#define HOP_API_FOLDLOOKUPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hop {

/// A product of constants with at most this many elements is computed while
/// compiling. It fits a cache, so a look-up is quicker than a product.
inline constexpr int64_t kMostProductElements = 1 << 18;

/// Does that wherever the table and the weights are both views of `constants`
/// or of constants in the IR.
void foldLookups(mlir::func::FuncOp function, mlir::ValueRange constants);

} // namespace hop

#endif // HOP_API_FOLDLOOKUPS_H
