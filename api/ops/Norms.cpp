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

/// A power of two near the largest magnitude. Dividing by it rounds nothing,
/// and keeps squares in range. Its own range leaves room for a gradient.
static Tensor getBinaryScale(const Tensor &x, const Axes &axes) {
  Tensor sizes =
      isComplex(x.dtype()) ? maximum(abs(real(x)), abs(imag(x))) : abs(x);
  bool isDouble = sizes.dtype() == DType::F64;
  double limit = isDouble ? 0x1p700 : 0x1p90;
  Tensor largest = clip(max(sizes, axes, /*keepDims=*/true), 1 / limit, limit);
  Tensor bits = bitcast(largest, isDouble ? DType::I64 : DType::I32);
  return bitcast(bits & -(int64_t{1} << (isDouble ? 52 : 23)), sizes.dtype());
}

/// The norm of a finite order, with `axes` kept.
static Tensor sumPowers(const Tensor &x, double order, const Axes &axes) {
  if (order == 2) {
    Tensor scale = getBinaryScale(stopGradient(x), axes);
    return scale *
           raise(sum(squaredMagnitude(x * (1 / scale)), axes, true), 0.5);
  }
  // With a largest term of 1, no order is too high.
  Tensor sizes = abs(x);
  Tensor chief = (order > 0 ? max : min)(stopGradient(sizes), axes, true);
  Tensor scale = where(isfinite(chief) & (chief > 0), chief, 1);
  return scale * raise(sum(raise(sizes / scale, order), axes, true), 1 / order);
}

Tensor vectorNorm(const Operand &x, double order, const Axes &axes,
                  bool keepDims) {
  OpScope op("vectorNorm", x);
  Tensor input = asInexact(x), wide = asWide(input), norm;
  if (order == 0)
    norm = astype(sum(wide != 0, axes, keepDims), DType::F64);
  else if (order == 1)
    norm = sum(abs(wide), axes, keepDims);
  else if (order == INFINITY) // The largest of no magnitudes is 0.
    norm = relu(max(abs(wide), axes, keepDims));
  else if (order == -INFINITY)
    norm = min(abs(wide), axes, keepDims);
  else
    norm = sum(sumPowers(wide, order, axes), axes, keepDims);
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
