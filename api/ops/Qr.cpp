//===- Qr.cpp - Householder's reflections ---------------------------------===//
//
// The signs are LAPACK's. The loops work on the transpose, so that a column is
// contiguous, and every step takes whole columns and masks what is not its own.
//
//===----------------------------------------------------------------------===//

#include "api/ops/Reflections.h"

namespace hop {

using namespace tracer;

namespace {

/// The matrices `1 - weight v v^H`, stacked along the first axis.
struct Reflections {
  explicit Reflections(const Tensor &a);

  Tensor vectors, weights;
  /// What each reflection leaves on the diagonal, and all of them in `a`.
  Tensor pivots, reflected;
};

} // namespace

Tensor tracer::reflect(const Tensor &columns, const Tensor &vector,
                       const Tensor &weight) {
  Tensor shares = sum(columns * asRow(conj(vector)), -1) * weight;
  return columns - asColumn(shares) * asRow(vector);
}

Reflection::Reflection(const Tensor &column, const Tensor &number) {
  Tensor rows = arange(column.extent(-1), DType::I32);
  Tensor head = asColumn(column[{ellipsis, number}]);
  Tensor rest = where(rows >= number, column, 0);
  Tensor length = vectorNorm(rest, 2, -1, /*keepDims=*/true);
  Tensor isDone =
      all((rows <= number) | (column == 0), -1, true) & (head == real(head));
  pivot = where(isDone, real(head), -copysign(length, real(head)));
  weight = (pivot - head) / where(isDone, 1, pivot);
  vector = where(rows == number, 1, rest / where(isDone, 1, head - pivot));
}

Reflections::Reflections(const Tensor &a) {
  auto step = [](const Tensor &columns, const Tensor &number) {
    auto [vector, weight, pivot] =
        Reflection(columns[{ellipsis, number, Slice{}}], number);
    return std::pair{reflect(columns, vector, conj(weight)),
                     std::array{vector, weight, pivot}};
  };
  int64_t count = std::min(countRows(a), countColumns(a));
  auto [columns, steps] = scan(transposed(a), arange(count, DType::I32), step);
  vectors = steps[0];
  weights = steps[1];
  pivots = moveAxis(squeeze(steps[2], -1), 0, -1);
  reflected = transposed(columns);
}

Tensor tracer::findDeterminantFactors(const Tensor &a) {
  Reflections all(a);
  Tensor determinants =
      1 - squeeze(all.weights, -1) * sum(squaredMagnitude(all.vectors), -1);
  return all.pivots * moveAxis(determinants, 0, -1);
}

using Factors = std::pair<Tensor, Tensor>;

/// Q has `width` columns.
static Factors decompose(const Tensor &a, int64_t width) {
  Reflections all(a);
  auto step = [](const Tensor &columns, const std::pair<Tensor, Tensor> &one) {
    return std::pair{reflect(columns, one.first, one.second), none};
  };
  Tensor q = scan(identityLike(a, width, countRows(a)),
                  std::pair{all.vectors, all.weights}, step, {.reverse = true})
                 .first;
  Tensor r = firstRows(all.reflected, width), offsets = getOffsets(r);
  return {transposed(q),
          where(offsets > 0, r, where(offsets == 0, real(r), 0))};
}

/// `Q^H dA R^-1` is `Q^H dQ`, which is skew, plus an upper triangle.
static Factors moveFactors(const Tensor &, const Factors &factors,
                           const Tensor &move) {
  auto [q, r] = factors;
  int64_t size = countRows(r);
  Tensor divided = transposed(
      solveTriangular(transposed(firstColumns(r, size)),
                      transposed(firstColumns(move, size)), Triangle::Lower));
  Tensor inner = matmul(adjoint(q), divided), offsets = getOffsets(inner);
  Tensor lower = where(offsets < 0, inner, where(offsets == 0, inner / 2, 0));
  Tensor skew = lower - adjoint(lower);
  return {
      matmul(q, skew - inner) + divided,
      where(getOffsets(r) >= 0, matmul(adjoint(q), move) - matmul(skew, r), 0)};
}

Qr qr(const Operand &a, bool complete) {
  OpScope op("qr", a);
  Tensor given = asMatrices(a), wide = asWide(given);
  int64_t rows = countRows(wide), width = std::min(rows, countColumns(wide));
  if (width == 0)
    return {identityLike(given, rows, complete ? rows : 0),
            firstRows(given, complete ? rows : 0)};
  // Only the reflections themselves define the further columns of Q.
  auto reduce = [&](const Tensor &x) { return decompose(x, width); };
  auto [q, r] = complete && rows > width ? decompose(wide, rows)
                                         : customJvp(wide, reduce, moveFactors);
  return {roundLike(q, given), roundLike(r, given)};
}

} // namespace hop
