//===- PairedTerms.h - Two products of bf16 at once -------------*- C++ -*-===//
//
// AVX512-BF16 multiplies two pairs of bf16 in each lane, and adds both to an
// f32. `--hop-pack-weights` gives a product a dimension of two terms for that.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_CPU_PAIREDTERMS_H
#define HOP_BACKENDS_CPU_PAIREDTERMS_H

#include "backends/common/codegen/LoopNest.h"
#include "backends/cpu/VectorAccess.h"

namespace mlir::hop {

/// If `nest` sums products of bf16 in pairs, it loses that dimension, so that
/// each point is a pair. Gives each input's stride within a pair, or nothing.
SmallVector<Value> takePairs(LoopNest &nest);

/// Gives an i32 in each lane, with the pair's first element in its low half.
Value loadPairs(CodeBuilder &b, Value pointer, Value laneStride,
                Value pairStride, Lanes lanes, bool isReadOnly);

/// Adds both products of each lane's pairs to `sums`.
Value addPairProducts(CodeBuilder &b, Value sums, Value lhs, Value rhs);

} // namespace mlir::hop

#endif // HOP_BACKENDS_CPU_PAIREDTERMS_H
