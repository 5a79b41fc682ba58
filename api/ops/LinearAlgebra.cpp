//===- LinearAlgebra.cpp - Factoring matrices, and solving with them ------===//
//
// `solve` and `slogdet` each factor their matrix, and the compiler merges equal
// factorisations. Their gradients solve with the same factors, which is much
// less work than a gradient through the elimination.
//
//===----------------------------------------------------------------------===//

#include "api/tracer/Promotion.h"
#include "api/tracer/Shapes.h"
#include "dialects/hop/compound/Lu.h"
#include "hop/control_flow.h"
#include "hop/ops.h"

namespace hop {

using namespace tracer;
using mlir::hop::LuFactors;

static Tensor transposed(const Tensor &matrices) {
  return moveAxis(matrices, -1, -2);
}

static Tensor asSquare(const Operand &a) {
  Tensor matrices = asFloat(a);
  if (matrices.rank() < 2 ||
      matrices.extent(-1).size != matrices.extent(-2).size)
    fail("expected square matrices, but got ", matrices.type());
  if (matrices.shape().back() == dynamic)
    fail("expected matrices of a static size, but got ", matrices.type());
  return matrices;
}

static Tensor factor(const Tensor &matrices) {
  return wrap(mlir::hop::factorLu(builder(), valueOf(matrices)));
}

static LuFactors unpack(const Tensor &packed) {
  return {builder(), valueOf(packed)};
}

Tensor cholesky(const Operand &a) {
  OpScope op("cholesky", a);
  Tensor matrices = asSquare(a);
  Value input = valueOf(matrices);
  return wrap(mlir::hop::CholeskyOp::create(builder(), input.getType(), input),
              matrices.isWeak());
}

/// Gives `solver` the two sides as matrices with one batch and element type.
static Tensor
solveWith(const Operand &a, const Operand &b,
          llvm::function_ref<Tensor(const Tensor &, const Tensor &)> solver) {
  Tensor matrices = asSquare(a), given = asFloat(b);
  bool isVector = given.rank() == 1;
  Tensors sides =
      promoteAll({matrices, isVector ? expandDims(given, 1) : given});
  Extents column = extentsOf(matrices);
  column.back() = 1;
  std::optional<Extents> shape = commonShape(column, extentsOf(sides[1]));
  int64_t size = matrices.shape().back();
  if (given.rank() == 0 || !shape || sides[1].extent(-2).size != size)
    fail("expected a right-hand side of the shape [n] or [batch..., n, k] for ",
         matrices.type(), ", but got ", given.type());
  Tensor right = stretch(sides[1], *shape);
  shape->back() = size;
  Tensor x = solver(stretch(sides[0], *shape), right);
  x = wrap(valueOf(x), right.isWeak());
  return isVector ? squeeze(x, -1) : x;
}

Tensor solve(const Operand &a, const Operand &b) {
  OpScope op("solve", a);
  auto forward = [](const Tensors &sides) {
    Tensor packed = factor(sides[0]);
    Tensor x = wrap(unpack(packed).solve(valueOf(sides[1])));
    return std::pair{x, std::pair{packed, x}};
  };
  auto backward = [](const std::pair<Tensor, Tensor> &saved, const Tensor &g) {
    Tensor toRight = wrap(unpack(saved.first).solveTransposed(valueOf(g)));
    return Tensors{matmul(-toRight, transposed(saved.second)), toRight};
  };
  return solveWith(a, b, [&](const Tensor &left, const Tensor &right) {
    return customVjp(Tensors{left, right}, forward, backward);
  });
}

Tensor solveTriangular(const Operand &a, const Operand &b, Triangle triangle,
                       bool unitDiagonal) {
  OpScope op("solveTriangular", a);
  return solveWith(a, b, [&](const Tensor &left, const Tensor &right) {
    Value matrix = valueOf(left), rhs = valueOf(right);
    return wrap(mlir::hop::SolveTriangularOp::create(
        builder(), rhs.getType(), matrix, rhs, triangle == Triangle::Upper,
        unitDiagonal));
  });
}

static Tensor getPivots(const Tensor &packed) {
  Tensor triangles = wrap(unpack(packed).triangles);
  return sum(where(eye(triangles.extent(-1), DType::Bool), triangles, 0), -2);
}

/// Each pair of rows that is out of order changes the sign.
static Tensor getDeterminantSign(const Tensor &packed) {
  Tensor order = wrap(unpack(packed).order), rows = arange(order.extent(-1));
  Tensor isInverted = (expandDims(rows, -1) < rows) &
                      (expandDims(order, -1) > expandDims(order, -2));
  Tensor product = prod(sign(getPivots(packed)), -1);
  return where(sum(isInverted, {-2, -1}) % 2 == 0, product, -product);
}

std::pair<Tensor, Tensor> slogdet(const Operand &a) {
  OpScope op("slogdet", a);
  Tensor matrices = asSquare(a);
  auto forward = [](const Tensor &given) {
    Tensor packed = factor(given);
    return std::pair{sum(log(abs(getPivots(packed))), -1), packed};
  };
  auto backward = [](const Tensor &packed, const Tensor &g) {
    Tensor scaled = where(eye(packed.extent(-1), DType::Bool),
                          expandDims(expandDims(g, -1), -1), 0);
    return wrap(unpack(packed).solveTransposed(valueOf(scaled)));
  };
  Tensor direction = getDeterminantSign(factor(stopGradient(matrices)));
  Tensor magnitude = customVjp(matrices, forward, backward);
  return {wrap(valueOf(direction), matrices.isWeak()),
          wrap(valueOf(magnitude), matrices.isWeak())};
}

} // namespace hop
