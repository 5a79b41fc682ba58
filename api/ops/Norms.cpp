//===- Norms.cpp - Sizes of vectors and matrices --------------------------===//

#include "api/ops/Matrices.h"

#include <cmath>

namespace hop {

using namespace tracer;

/// `pow(x, exponent)` for an `x` that is not negative, with no slope at 0.
static Tensor raise(const Tensor &x, double exponent) {
  Tensor safe = where(x == 0, 1, x);
  return where(x == 0, exponent > 0 ? 0 : INFINITY,
               exponent == 0.5 ? sqrt(safe) : pow(safe, exponent));
}

Tensor vectorNorm(const Operand &x, double order, const Axes &axes,
                  bool keepDims) {
  OpScope op("vectorNorm", x);
  Tensor input = asInexact(x), wide = asWide(input), norm;
  if (order == 0)
    norm = astype(sum(wide != 0, axes, keepDims), DType::F64);
  else if (order == 1)
    norm = sum(abs(wide), axes, keepDims);
  else if (order == 2)
    norm = raise(sum(squaredMagnitude(wide), axes, keepDims), 0.5);
  else if (order == INFINITY) // The largest of no magnitudes is 0.
    norm = relu(max(abs(wide), axes, keepDims));
  else if (order == -INFINITY)
    norm = min(abs(wide), axes, keepDims);
  else
    norm = raise(sum(raise(abs(wide), order), axes, keepDims), 1 / order);
  return roundLike(norm, input);
}

Tensor matrixNorm(const Operand &a, MatrixNorm kind) {
  OpScope op("matrixNorm", a);
  if (asTensor(a).rank() < 2)
    fail("expected matrices, but got ", asTensor(a).type());
  switch (kind) {
  case MatrixNorm::Frobenius:
    return vectorNorm(a, 2, {-2, -1});
  case MatrixNorm::Nuclear:
    return vectorNorm(svd(a).values, 1, -1);
  case MatrixNorm::MaxSingular:
    return vectorNorm(svd(a).values, INFINITY, -1);
  case MatrixNorm::MinSingular:
    return vectorNorm(svd(a).values, -INFINITY, -1);
  case MatrixNorm::MaxColumn:
    return vectorNorm(vectorNorm(a, 1, -2), INFINITY, -1);
  case MatrixNorm::MinColumn:
    return vectorNorm(vectorNorm(a, 1, -2), -INFINITY, -1);
  case MatrixNorm::MaxRow:
    return vectorNorm(vectorNorm(a, 1, -1), INFINITY, -1);
  case MatrixNorm::MinRow:
    return vectorNorm(vectorNorm(a, 1, -1), -INFINITY, -1);
  }
  fail("there is no such kind of norm");
}

} // namespace hop
