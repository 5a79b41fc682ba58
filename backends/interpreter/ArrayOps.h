//===- ArrayOps.h - What each op does to arrays -----------------*- C++ -*-===//
//
// Nothing here knows of MLIR. The functions trust their arguments' shapes.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_INTERPRETER_ARRAYOPS_H
#define HOP_BACKENDS_INTERPRETER_ARRAYOPS_H

#include "backends/interpreter/Array.h"

#include <functional>

namespace mlir::hop::interpreter {

//===--- Indexing.cpp ---===//

Array broadcast(const Array &input, Ints shape, Ints dims);
Array transpose(const Array &input, Ints dims);
Array flip(const Array &input, Ints dims);
Array windows(const Array &input, Ints shape, Ints strides, Ints dilations);

/// `input[offsets[0] + i * steps[0], ...]`, which must lie within `input`.
/// Missing offsets are 0, and missing steps are 1.
Array readBox(const Array &input, Ints shape, Ints offsets, Ints steps = {});
void writeBox(Array &target, const Array &box, Ints offsets, Ints steps = {});
Array concatenate(llvm::ArrayRef<Array> pieces, int64_t dim);

Array gather(const Array &input, const Array &indices, Ints shape,
             int64_t batchDims);
void scatterAdd(Array &target, const Array &indices, const Array &updates,
                int64_t batchDims);

//===--- Arithmetic.cpp ---===//

/// Applies `function` element by element. An operand of rank 0 is repeated.
Array map(const std::function<Scalar(const Scalar *)> &function,
          llvm::ArrayRef<Array> operands, DType type, Ints shape);

Array iota(DType type, int64_t extent);

// These accumulate f32 in f64, and round once.

enum class Reduction : uint8_t { Sum, Prod, Max, Min };

Array reduce(Reduction kind, const Array &input, Ints dims);
Array matmul(const Array &lhs, const Array &rhs);

} // namespace mlir::hop::interpreter

#endif // HOP_BACKENDS_INTERPRETER_ARRAYOPS_H
