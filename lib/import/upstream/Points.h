//===- Points.h - Scalar code at all points of a loop nest ------*- C++ -*-===//
//
// Each scalar becomes a tensor with a dimension for each loop that it depends
// on, and no others. So what the factors of a product share can be read off.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_UPSTREAM_POINTS_H
#define HOP_LIB_IMPORT_UPSTREAM_POINTS_H

#include "lib/import/upstream/Rules.h"

namespace mlir::hop {

/// Loops, by their numbers.
using Loops = SmallVector<int64_t>;

/// The value of a scalar at each point. Dimension `i` runs along `loops[i]`.
struct Field {
  Value tensor;
  Loops loops = {};

  bool has(int64_t loop) const { return llvm::is_contained(loops, loop); }
};

/// A position in one dimension of a tensor: an expression in the loops'
/// indices, or else a field of i64.
struct Subscript {
  AffineExpr expression = {};
  Field field = {};
};

/// `offset + factor * index + ...`, with the loop of each index.
struct Strides {
  int64_t offset = 0;
  SmallVector<std::pair<int64_t, int64_t>, 2> terms = {};

  /// Nothing unless `expression` has that form, with moderate numbers.
  static std::optional<Strides> match(AffineExpr expression);
};

class Points {
public:
  Points(TensorBuilder &b, MixedShape extents)
      : b(b), extents(std::move(extents)), positions(this->extents.size()) {}

  /// Why `evaluate` cannot take `body`, or nothing.
  static std::string findProblem(Block &body);

  /// The extent of a loop, or ShapedType::kDynamic.
  int64_t getSize(int64_t loop) const;
  /// Keeps only the points at which `loop` is at `position`, a tensor<i64>.
  void fix(int64_t loop, Value position) { positions[loop] = position; }
  Field getIndex(int64_t loop);

  /// The tensor of `field`, with `order` as its first dimensions. It repeats
  /// along those that `field` lacks.
  Value arrange(const Field &field, ArrayRef<int64_t> order);
  Field read(Value tensor, ArrayRef<Subscript> subscripts);
  Field read(Value tensor, AffineMap map);

  void bind(Value scalar, Field field) { fields[scalar] = std::move(field); }
  /// A scalar that nothing is bound to is the same at all points.
  Field lookup(Value scalar);
  /// Binds the results of the ops in `body`, and gives what it yields.
  SmallVector<Field> evaluate(Block &body);

  TensorBuilder &b;
  const MixedShape extents;

private:
  void evaluate(Operation *op);
  /// `compute` of `operands`, once those have the same loops.
  Field apply(ArrayRef<Field> operands, function_ref<Value(Values)> compute);
  Field locate(const Subscript &subscript);
  bool takeSlices(Field &table, const Strides &strides);
  void gather(Field &table, const Field &rows);

  SmallVector<Value> positions;
  DenseMap<Value, Field> fields;
};

/// The sum of `lhs * rhs` along `reduced`.
Field contract(Points &points, const Field &lhs, const Field &rhs,
               ArrayRef<int64_t> reduced);
/// The same, where `lhs` is `input` read through `map`. Nothing unless that is
/// a convolution.
std::optional<Field> convolve(Points &points, Value input, AffineMap map,
                              const Field &kernel, ArrayRef<int64_t> reduced);

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_UPSTREAM_POINTS_H
