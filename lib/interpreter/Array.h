//===- Array.h - The interpreter's values, and what ops do ------*- C++ -*-===//
//
// Nothing here knows of MLIR. The functions trust their arguments' shapes.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_INTERPRETER_ARRAY_H
#define HOP_LIB_INTERPRETER_ARRAY_H

#include "lib/prepare/Scalar.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <functional>
#include <memory>
#include <vector>

namespace mlir::hop::interpreter {

using Shape = llvm::SmallVector<int64_t, 4>;
using Ints = llvm::ArrayRef<int64_t>;

/// A row-major tensor; a scalar has rank 0. Copies share their elements until
/// one of them is written.
class Array {
public:
  Array() = default;
  /// Throws std::bad_alloc or std::length_error if `shape` is too large.
  Array(ScalarType type, Ints shape, Scalar fill = 0);
  /// Reads, or writes, elements as the calling convention lays them out.
  static Array load(ScalarType type, Ints shape, const void *data);
  void store(void *data) const;

  ScalarType getType() const { return type; }
  Ints getShape() const { return shape; }
  llvm::ArrayRef<Scalar> read() const { return *elements; }
  llvm::MutableArrayRef<Scalar> write();
  /// The only element.
  Scalar item() const { return elements->front(); }

  /// The same elements with another shape.
  Array reshaped(Ints newShape) const;

private:
  ScalarType type = ScalarType::I64;
  Shape shape;
  std::shared_ptr<std::vector<Scalar>> elements;
};

/// Applies `function` element by element. An operand of rank 0 is repeated.
Array map(const std::function<Scalar(const Scalar *)> &function,
          llvm::ArrayRef<Array> operands, ScalarType type, Ints shape);

Array iota(ScalarType type, int64_t extent);
Array broadcast(const Array &input, Ints shape, Ints dims);
Array transpose(const Array &input, Ints dims);
Array flip(const Array &input, Ints dims);

/// `input[offsets[0] + i * steps[0], ...]`, which must lie within `input`.
/// Missing offsets are 0, and missing steps are 1.
Array readBox(const Array &input, Ints shape, Ints offsets, Ints steps = {});
void writeBox(Array &target, const Array &box, Ints offsets, Ints steps = {});
Array concatenate(llvm::ArrayRef<Array> pieces, int64_t dim);

Array gather(const Array &input, const Array &indices, Ints shape,
             int64_t batchDims);
void scatterAdd(Array &target, const Array &indices, const Array &updates,
                int64_t batchDims);

// These accumulate f32 in f64, and round once.

enum class Reduction : uint8_t { Sum, Prod, Max, Min, LogSumExp };

Array reduce(Reduction kind, const Array &input, Ints dims);
Array matmul(const Array &lhs, const Array &rhs);

} // namespace mlir::hop::interpreter

#endif // HOP_LIB_INTERPRETER_ARRAY_H
