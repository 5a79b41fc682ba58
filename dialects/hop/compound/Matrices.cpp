//===- Matrices.cpp - What the ops of linear algebra share ----------------===//

#include "dialects/hop/compound/Matrices.h"

namespace mlir::hop {

bool isTiny(Value matrix) {
  // The code grows with the cube of the rows, which only full vectors repay.
  constexpr int64_t kFewRowsInABatch = 8, kBatchToFillAVector = 8;
  bool fillsVectors =
      llvm::any_of(shapeOf(matrix).drop_back(2), [](int64_t extent) {
        return ShapedType::isDynamic(extent) || extent >= kBatchToFillAVector;
      });
  return shapeOf(matrix).back() <= (fillsVectors ? kFewRowsInABatch : kFewRows);
}

LogicalResult verifyMatrixOp(Operation *op,
                             function_ref<Type()> getExpectedType) {
  Value matrix = op->getOperand(0);
  ArrayRef<int64_t> shape = shapeOf(matrix);
  if (shape.size() < 2 || ShapedType::isDynamic(shape.back()) ||
      shape.back() != shape[rowDim(matrix)])
    return op->emitOpError() << "expects square matrices of a static size, "
                             << "but got " << matrix.getType();
  if (op->getResultTypes().front() != getExpectedType())
    return op->emitOpError() << "expects the result to be " << getExpectedType()
                             << ", but got " << op->getResultTypes().front();
  return success();
}

void describeMatrixAxes(Operation *op, AxisList &axes) {
  int64_t row = rowDim(op->getOperand(0));
  axes.tieInOrder(0, {row, row + 1});
  axes.tie(0, row + 1, axes.add(AxisRole::Reduced));
}

Formula transposed(Formula matrix) {
  return matrix.with(
      matrix.builder->moveDim(matrix, lastDim(matrix), rowDim(matrix)));
}

/// The position of each element along `dim`. Floats share vectors with the
/// elements, and hold any position in a square matrix exactly.
static Formula getPositions(Formula tensor, int64_t dim) {
  TensorBuilder &b = *tensor.builder;
  Value positions = b.iota(b.extent(tensor, dim), elementTypeOf(tensor));
  return tensor.with(b.broadcast(positions, b.shape(tensor), dim));
}

Formula keepTriangle(Formula matrix, bool upper, bool withDiagonal) {
  Formula lesser = getPositions(matrix, lastDim(matrix));
  Formula greater = getPositions(matrix, rowDim(matrix));
  if (upper)
    std::swap(lesser, greater);
  return matrix.onlyIf(lesser.compare(withDiagonal ? arith::CmpFPredicate::OLE
                                                   : arith::CmpFPredicate::OLT,
                                      greater));
}

Value isOnDiagonal(Formula matrix) {
  Formula rows = getPositions(matrix, rowDim(matrix));
  return rows.equals(getPositions(matrix, lastDim(matrix)));
}

Formula take(Formula tensor, int64_t dim, OpFoldResult position) {
  TensorBuilder &b = *tensor.builder;
  std::optional<int64_t> known = getConstantIntValue(position);
  Value part = known ? b.sliceDim(tensor, dim, *known, 1)
                     : b.dynamicSlice(tensor, cast<Value>(position), dim,
                                      {b.getIndexAttr(1)}, /*inBounds=*/true);
  return tensor.with(b.dropUnitDim(part, dim));
}

Formula put(Formula tensor, int64_t dim, Value position, Value part) {
  TensorBuilder &b = *tensor.builder;
  return tensor.with(b.dynamicUpdateSlice(
      tensor, position, b.insertUnitDim(part, dim), dim, /*inBounds=*/true));
}

Formula spread(Formula part, Value whole, int64_t dim) {
  return part.with(part.builder->unreduce(part, whole, dim));
}

Value stack(TensorBuilder &b, ArrayRef<Formula> parts, int64_t dim) {
  auto addDim = [&](Value part) { return b.insertUnitDim(part, dim); };
  return b.concatenate(llvm::map_to_vector(parts, addDim), dim);
}

Numbers takeApart(Formula matrix) {
  TensorBuilder &b = *matrix.builder;
  int64_t size = shapeOf(matrix).back();
  Numbers numbers(size);
  for (int64_t i : llvm::seq(size)) {
    Formula row = take(matrix, rowDim(matrix), b.getIndexAttr(i));
    for (int64_t j : llvm::seq(size))
      numbers[i].push_back(take(row, lastDim(row), b.getIndexAttr(j)));
  }
  return numbers;
}

Value assemble(TensorBuilder &b, const Numbers &numbers) {
  int64_t dim = rankOf(numbers.front().front());
  SmallVector<Formula> rows;
  for (ArrayRef<Formula> row : numbers)
    rows.push_back({&b, stack(b, row, dim)});
  return stack(b, rows, dim);
}

ValueRange forEachRow(
    Formula matrix, ValueRange carries, bool reverse,
    function_ref<TensorBuilder::Values(const RowStep &, ValueRange)> body) {
  TensorBuilder &b = *matrix.builder;
  MixedShape shape = b.shape(matrix);
  OpFoldResult size = shape.pop_back_val();
  Value indices = b.iota(size, b.getI64Type());
  Value positions = b.iota(size, elementTypeOf(matrix));
  auto step = [&](ValueRange current, ValueRange slices) {
    return body({b.toIndex(slices[0]),
                 matrix.with(b.broadcast(positions, shape, rowDim(matrix))),
                 matrix.with(b.broadcast(slices[1], shape, {}))},
                current);
  };
  return b.scan(carries, {indices, positions}, {}, reverse, step).getResults();
}

Formula multiply(Formula vector, Value matrix) {
  TensorBuilder &b = *vector.builder;
  int64_t row = rowDim(matrix);
  return vector.with(
      b.dropUnitDim(b.matmul(b.insertUnitDim(vector, row), matrix), row));
}

Formula solveTriangular(Formula matrix, Value rhs, bool upper,
                        bool unitDiagonal) {
  return matrix.with(SolveTriangularOp::create(*matrix.builder, rhs.getType(),
                                               matrix, rhs, upper, unitDiagonal)
                         .getResult());
}

} // namespace mlir::hop
