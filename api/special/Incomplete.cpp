//===- Incomplete.cpp - The incomplete gamma and beta functions -----------===//
//
// Each is the integral of a density over its smaller tail. In the logarithm of
// the variable, or its logit, that density is smooth and only falls away from
// x, so one fixed quadrature serves for all parameters. Series and continued
// fractions would need loops whose lengths grow with the parameters.
//
// A lower tail is integrated for a + 1 and carried back by a recurrence, since
// for a small `a` it falls too slowly.
//
//===----------------------------------------------------------------------===//

#include "api/special/Numerics.h"
#include "hop/special.h"

namespace hop {

using namespace numerics;

namespace {

/// The integral of f from 0 to infinity is about sum(f(nodes) * weights, -1).
struct Quadrature {
  Tensor nodes, weights;
};

} // namespace

static Tensor besideNodes(const Tensor &x) { return expandDims(x, -1); }

/// The trapezoidal rule in v, where u = exp(v - exp(-v)), for a function whose
/// logarithm starts to fall with this `slope` and `curvature`.
static Quadrature makeQuadrature(const Tensor &slope, const Tensor &curvature) {
  constexpr int kCount = 112;
  constexpr double kFirst = -3.6, kLast = 4.1;
  constexpr double kStep = (kLast - kFirst) / (kCount - 1);
  Tensor v = kFirst + kStep * arange(kCount, DType::F64), squeeze = exp(-v);
  Tensor width = stopGradient(1 / (abs(slope) + sqrt(curvature)));
  Tensor nodes = besideNodes(width) * exp(v - squeeze);
  return {nodes, nodes * (kStep * (1 + squeeze))};
}

/// The nodes are logarithms of ratios to x. The weights take in the gamma
/// density of the tail, relative to its value at x.
static Quadrature coverGammaTail(const Tensor &a, const Tensor &x,
                                 const Tensor &isLower) {
  Tensor shape = where(isLower, a + 1, a);
  auto [nodes, weights] = makeQuadrature(shape - x, x);
  Tensor t = nodes * besideNodes(where(isLower, -1.0, 1.0));
  return {t, weights * exp(besideNodes(shape) * t - besideNodes(x) * expm1(t))};
}

static Tensor incompleteGamma(const Tensor &shape, const Tensor &end,
                              bool wantsLower) {
  Tensor isInside = (shape >= 0) & (end > 0) & isfinite(shape + end);
  Tensor a = where(isInside, shape, 1), x = where(isInside, end, 1);
  Tensor isLower = x < a + 1;
  Tensor integral = sum(coverGammaTail(a, x, isLower).weights, -1);
  Tensor tail = minimum(exp(logPoisson(a, x)) *
                            where(isLower, 1 + x * integral, a * integral),
                        1);

  // This is 0 where x is, and has the right slope there.
  Tensor isAtZero = (end == 0) & (shape > 0) & isfinite(shape);
  Tensor atZero = pow(where(isAtZero, end, 1), where(isAtZero, shape, 1));
  Tensor isValid = (shape >= 0) & (end >= 0) & (shape != end);
  Tensor edge = where(isAtZero, atZero, where(isValid, end > shape, NAN));
  return where(isInside, where(isLower == wantsLower, tail, 1 - tail),
               wantsLower ? edge : 1 - edge);
}

Tensor gammainc(const Operand &a, const Operand &x) {
  return evaluate("gammainc", {a, x}, DType::F64, [](const Tensors &in) {
    return incompleteGamma(in[0], in[1], /*wantsLower=*/true);
  });
}

Tensor gammaincc(const Operand &a, const Operand &x) {
  return evaluate("gammaincc", {a, x}, DType::F64, [](const Tensors &in) {
    return incompleteGamma(in[0], in[1], /*wantsLower=*/false);
  });
}

/// This is the slope of `gammainc` in a, over its slope in -log x. Both have a
/// factor that may underflow, which is left out.
Tensor numerics::getSlopeOfLogQuantile(const Tensor &a,
                                       const Tensor &logQuantile) {
  Tensor shape = astype(a, DType::F64), logX = astype(logQuantile, DType::F64);
  Tensor x = exp(logX), isLower = x < shape + 1;
  auto [t, weights] = coverGammaTail(shape, x, isLower);
  Tensor centre = logX - digamma(where(isLower, shape + 1, shape));
  Tensor moment = sum((besideNodes(centre) + t) * weights, -1);
  return astype(where(isLower, -(centre + x * moment) / shape, moment),
                a.dtype());
}

/// The integral up to x, where y = 1 - x, and x is left of the mode for a + 1.
static Tensor lowerBetaTail(const Tensor &a, const Tensor &b, const Tensor &x,
                            const Tensor &y) {
  // The density has two equal forms, each of which keeps the digits of one of x
  // and y.
  Tensor n = a + b, isLeft = x < y;
  Tensor shape = where(isLeft, a + 1, b), smaller = where(isLeft, x, y);
  auto [nodes, weights] =
      makeQuadrature(shape - (n + 1) * smaller, (n + 1) * x * y);
  Tensor t = nodes * besideNodes(where(isLeft, -1.0, 1.0));
  Tensor density =
      exp(besideNodes(shape) * t -
          besideNodes(n + 1) * log1p(besideNodes(smaller) * expm1(t)));
  Tensor binomial =
      exp(logPoisson(a, n * x) + logPoisson(b, n * y) - logPoisson(n, n));
  return minimum(binomial * b * (1 / n + x * sum(weights * density, -1)), 1);
}

Tensor betainc(const Operand &a, const Operand &b, const Operand &x) {
  return evaluate("betainc", {a, b, x}, DType::F64, [](const Tensors &in) {
    Tensor isValid = (in[0] >= 0) & (in[1] >= 0) & (in[0] + in[1] > 0) &
                     (in[2] >= 0) & (in[2] <= 1) &
                     (isfinite(in[0]) | isfinite(in[1]));
    Tensor isFinite = isValid & isfinite(in[0] + in[1]);
    Tensor isInside = isFinite & (in[2] > 0) & (in[2] < 1);
    Tensor a = where(isFinite, in[0], 1), b = where(isFinite, in[1], 1);
    Tensor isLower = in[2] < (a + 1) / (a + b + 2);
    Tensor p = where(isLower, a, b), q = where(isLower, b, a);
    Tensor x = where(isLower, in[2], 1 - in[2]),
           y = where(isLower, 1 - in[2], in[2]);
    // At an end of the range this is 0, and has the right slope.
    Tensor atEnd = q * pow(where(isInside, 1, x), p) * (p > 0);
    Tensor tail = where(
        isInside,
        lowerBetaTail(p, q, where(isInside, x, 0.25), where(isInside, y, 0.75)),
        atEnd);
    Tensor limit = (in[2] == 1) | ((in[2] > 0) & isinf(in[1]));
    return where(isFinite, where(isLower, tail, 1 - tail),
                 where(isValid, limit, NAN));
  });
}

} // namespace hop
