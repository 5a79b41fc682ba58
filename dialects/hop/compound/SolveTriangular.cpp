//===- SolveTriangular.cpp - The rules of hop.solve_triangular ------------===//

#include "dialects/hop/Batch.h"
#include "dialects/hop/compound/Matrices.h"

namespace mlir::hop {

LogicalResult SolveTriangularOp::verify() {
  if (failed(verifyMatrixOp(*this, [&] { return getRhs().getType(); })))
    return failure();
  if (elementTypeOf(getRhs()) != elementTypeOf(getMatrix()) ||
      rankOf(getRhs()) != rankOf(getMatrix()) ||
      shapeOf(getRhs()).drop_back() != shapeOf(getMatrix()).drop_back())
    return emitOpError() << "expects a right-hand side with the batch, rows "
                         << "and element type of " << getMatrix().getType()
                         << ", but got " << getRhs().getType();
  return success();
}

void SolveTriangularOp::describeAxes(AxisList &axes) {
  int64_t row = rowDim(getRhs());
  for (int64_t dim : llvm::seq(row))
    axes.tie(0, dim, dim);
  axes.tie(0, row + 1, axes.add(AxisRole::Reduced));
  axes.tieInOrder(1, row);
}

int64_t SolveTriangularOp::getNumStages() {
  return isTiny(getMatrix()) ? 1 : 3 * shapeOf(getMatrix()).back();
}

Value SolveTriangularOp::batch(Batch &batch) {
  return batch.cloneBatched(*this);
}

/// A batch of vectors that share a matrix become the columns of one system.
static Value turnBatchIntoColumns(TensorBuilder &b, SolveTriangularOp op) {
  auto repeated = op.getMatrix().getDefiningOp<BroadcastOp>();
  ArrayRef<int64_t> shape = shapeOf(op.getRhs());
  if (!repeated || shape.back() != 1)
    return nullptr;
  int64_t row = rowDim(op), column = row + 1;
  SmallVector<int64_t> shared = otherDims(column + 1, repeated.getDims());
  if (shared.empty() || shared.back() >= row || shape[shared.back()] == 1)
    return nullptr;

  int64_t dim = shared.back();
  MixedShape rest = b.shape(op.getMatrix());
  rest.erase(rest.begin() + dim);
  auto kept = llvm::map_to_vector(repeated.getDims(), [&](int64_t other) {
    return other > dim ? other - 1 : other;
  });
  Formula matrix{&b, b.broadcast(repeated.getInput(), rest, kept)};
  Value columns = solveTriangular(
      matrix, b.moveDim(b.dropUnitDim(op.getRhs(), column), dim, row),
      op.getUpper(), op.getUnitDiagonal());
  return b.insertUnitDim(b.moveDim(columns, row, dim), column);
}

void SolveTriangularOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                                    MLIRContext *) {
  addRules<SolveTriangularOp, turnBatchIntoColumns>(set);
}

static Value solveTiny(TensorBuilder &b, SolveTriangularOp op) {
  Numbers a = takeApart({&b, op.getMatrix()});
  int64_t row = rowDim(op);
  auto order = llvm::to_vector(llvm::seq(std::ssize(a)));
  SmallVector<Formula> x = llvm::map_to_vector(order, [&](int64_t i) {
    return take({&b, op.getRhs()}, row, b.getIndexAttr(i));
  });
  if (op.getUpper())
    std::ranges::reverse(order);
  for (auto [solved, i] : llvm::enumerate(order)) {
    for (int64_t j : ArrayRef(order).take_front(solved))
      x[i] = x[i] - spread(a[i][j], x[j], row) * x[j];
    if (!op.getUnitDiagonal())
      x[i] = x[i] / spread(a[i][i], x[i], row);
  }
  return stack(b, x, row);
}

/// The rows that are still to be solved for are 0, and so add nothing.
static Value solveByRows(TensorBuilder &b, SolveTriangularOp op) {
  Formula matrix{&b, op.getMatrix()}, rhs{&b, op.getRhs()};
  int64_t row = rowDim(op);
  auto addRow = [&](const RowStep &step, ValueRange carries) {
    Formula x = rhs.with(carries.front());
    Formula weights = take(matrix, row, step.index);
    Value isSolved = op.getUpper() ? step.isAfter() : step.isBefore();
    Formula next =
        take(rhs, row, step.index) - multiply(weights.onlyIf(isSolved), x);
    if (!op.getUnitDiagonal())
      next = next / spread(take(weights, row, step.index), next, row);
    return TensorBuilder::Values{put(x, row, step.index, next)};
  };
  Value zeros = rhs.with(0.0);
  return forEachRow(matrix, zeros, /*reverse=*/op.getUpper(), addRow)[0];
}

Value SolveTriangularOp::decompose(TensorBuilder &b) {
  if (shapeOf(getMatrix()).back() == 0)
    return getRhs();
  return isTiny(getMatrix()) ? solveTiny(b, *this) : solveByRows(b, *this);
}

SmallVector<Value> SolveTriangularOp::pullBack(TensorBuilder &b,
                                               Value cotangent) {
  Formula toRhs = solveTriangular(transposed({&b, getMatrix()}), cotangent,
                                  !getUpper(), getUnitDiagonal());
  Formula toMatrix{&b, b.matmul(toRhs, transposed({&b, getResult()}))};
  return {keepTriangle(-toMatrix, getUpper(), !getUnitDiagonal()), toRhs};
}

Value SolveTriangularOp::pushForward(TensorBuilder &b,
                                     ArrayRef<Value> tangents) {
  Formula rhs{&b, tangents[1]};
  if (tangents[0]) {
    Value change =
        keepTriangle({&b, tangents[0]}, getUpper(), !getUnitDiagonal());
    Formula moved{&b, b.matmul(change, getResult())};
    rhs = tangents[1] ? rhs - moved : -moved;
  }
  return solveTriangular({&b, getMatrix()}, rhs, getUpper(), getUnitDiagonal());
}

} // namespace mlir::hop
