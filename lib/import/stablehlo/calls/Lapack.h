//===- Lapack.h - The LAPACK routines that JAX calls ------------*- C++ -*-===//
//
// Each rule takes batches of real or complex matrices, and gives the arrays
// that the routine would have overwritten. A call's layouts say only how XLA
// stores them, and so mean nothing here.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_STABLEHLO_CALLS_LAPACK_H
#define HOP_LIB_IMPORT_STABLEHLO_CALLS_LAPACK_H

#include "api/ops/Matrices.h"
#include "lib/import/stablehlo/Node.h"

namespace hop::stablehlo::lapack {

// Elimination.cpp
Tensors potrf(const Node &node);
Tensors trsm(const Node &node);
Tensors getrf(const Node &node);
Tensors gtsv(const Node &node);

// Orthogonal.cpp
Tensors geqrf(const Node &node);
Tensors geqp3(const Node &node);
Tensors orgqr(const Node &node);
Tensors ormqr(const Node &node);
Tensors gehrd(const Node &node);
Tensors sytrd(const Node &node);
Tensors syevd(const Node &node);
Tensors gesvd(const Node &node);

/// An option such as `uplo`, which must be one of `letters`.
char getLetter(const Node &node, llvm::StringRef name, llvm::StringRef letters);
inline bool isLower(const Node &node) {
  return getLetter(node, "uplo", "LU") == 'L';
}

/// The Hermitian matrix that has the lower or the upper triangle of `a`.
Tensor mirrorTriangle(const Tensor &a, bool lower);

/// Exchanges the row `number` of each matrix with its own row `other`.
Tensor exchangeRows(const Tensor &a, const Tensor &number, const Tensor &other);

/// The `info` of a routine that succeeds on each matrix of `a`.
Tensor reportSuccess(const Tensor &a);

} // namespace hop::stablehlo::lapack

#endif // HOP_LIB_IMPORT_STABLEHLO_CALLS_LAPACK_H
