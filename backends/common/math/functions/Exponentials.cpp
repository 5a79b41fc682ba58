//===- Exponentials.cpp - exp and its kin ---------------------------------===//
//
// Each splits x into n ln 2 + r, where |r| is at most ln 2 / 2, and takes a
// polynomial of r.
//
//===----------------------------------------------------------------------===//

#include "backends/common/math/functions/Functions.h"

#include <cmath>
#include <numbers>

namespace mlir::hop::functions {

using std::numbers::ln2;
using std::numbers::log2e;

// exp(r) = 1 + r P(r)
constexpr double kExpF32[] = {0.999999705, 0.499991461, 0.166676401, 0.04189839,
                              0.00829022872};
constexpr double kExpF64[] = {1.0,
                              0.50000000000000126,
                              0.16666666666666213,
                              0.04166666666651664,
                              0.0083333333335514251,
                              0.0013888888946696714,
                              0.00019841269434366861,
                              2.4801490250828385e-5,
                              2.7557627929233406e-6,
                              2.7631181064160636e-7,
                              2.4991310606914652e-8};
// expm1(r) = r + r^2 P(r)
constexpr double kExpm1F32[] = {0.499999981, 0.166665432, 0.0416672018,
                                0.00836658032, 0.0013882509};
constexpr double kExpm1F64[] = {0.5,
                                0.16666666666666677,
                                0.041666666666666507,
                                0.0083333333333216075,
                                0.0013888888888962907,
                                0.00019841269886207735,
                                2.4801587171829961e-5,
                                2.7557244104391935e-6,
                                2.7557402952232014e-7,
                                2.5109081329429831e-8,
                                2.0875324635928372e-9};

/// x - n ln 2.
static Real reduce(Real x, Real n) {
  const Format &format = x.getFormat();
  return n.fma(-format.ln2Low, n.fma(-format.ln2High, x));
}

/// exp(sign * r).
static Real expNearZero(Real r, int sign = 1) {
  SmallVector<double> coefficients{1};
  for (auto [i, coefficient] : llvm::enumerate(r.pick(kExpF32, kExpF64)))
    coefficients.push_back(i % 2 ? coefficient : sign * coefficient);
  return r.horner(coefficients);
}

/// expm1(r) - r + addend.
static Real addCurvature(Real r, Real addend) {
  return (r * r).fma(r.estrin(r.pick(kExpm1F32, kExpm1F64)), addend);
}

/// `y`, unless `x` is below `lowest`, above `highest` or NaN.
static Real withLimits(Real y, Real x, double lowest, double highest) {
  return y.unless(x < lowest, 0.0)
      .unless(x.compare(Real::Compare::UGT, highest), x + kInfinity);
}

Real exp(Real x) {
  Rounded n = roundProduct(x, log2e);
  return withLimits(n.scale(expNearZero(reduce(x, n.real))), x,
                    x.getFormat().expLowest, x.getFormat().expHighest);
}

Real exp2(Real x) {
  const Format &format = x.getFormat();
  Rounded n = roundProduct(x, 1);
  Real r = (x - n.real) * ln2;
  double overflows = format.exponentBias + 1;
  return withLimits(n.scale(addCurvature(r, r + 1.0)), x, 2 - overflows,
                    overflows -
                        std::ldexp(overflows, -format.fractionBits - 1));
}

Real expOfSum(Real high, Real low) {
  const Format &format = high.getFormat();
  Rounded n = roundProduct(high, log2e);
  Real rHigh = n.real.fma(-format.ln2High, high);
  Real rLow = n.real.fma(-format.ln2Low, low);
  Real sum = rHigh + 1.0, lost = rHigh - (sum - 1.0);
  Real y = sum + addCurvature(rHigh + rLow, lost + rLow);
  // Scaling stays within the normal numbers, and a product then overflows or
  // underflows where the true result does.
  constexpr double kRoom = 256, kMargin = 2;
  Condition isLarge = high > 0.0;
  Real down = y.with(kRoom).unless(isLarge, 1 / kRoom);
  Real up = y.with(1 / kRoom).unless(isLarge, kRoom);
  return withLimits(n.scale(y * down) * up, high, format.expLowest - kMargin,
                    format.expHighest + kMargin);
}

/// expm1(x) / 4, which is finite wherever sinh is.
static Real quarterOfExpm1(Real x) {
  constexpr double kRoundsToMinusOne = -40;
  int bias = x.getFormat().exponentBias;
  x = x.atLeast(kRoundsToMinusOne).atMost((bias + 2.25) * ln2);
  Rounded n = roundProduct(x, log2e, bias - 2);
  Real r = reduce(x, n.real), scale = n.getPowerOfTwo();
  return scale.fma(addCurvature(r, r), scale - 0.25);
}

/// A quarter of a tiny `x` may be denormal, and `y` is then `x` anyway.
static Real keepTiny(Real x, Real y) {
  return y.unless(x.abs() < 4 * x.getFormat().getSmallest(), x);
}

Real expm1(Real x) { return keepTiny(x, quarterOfExpm1(x) * 4.0); }

/// With t = expm1 |x|, sinh |x| = (t + t / (t + 1)) / 2.
Real sinh(Real x) {
  Real q = quarterOfExpm1(x.abs());
  return keepTiny(x, (q / (q + 0.25)).fma(0.5, q + q).withSignOf(x));
}

Real cosh(Real x) {
  Real half = quarterOfExpm1(x.abs()).fma(2.0, 0.5);
  return half + x.with(0.25) / half;
}

/// tanh |x| = h / (h + 1), with h = expm1(2 |x|) / 2. One constant for ln 2 is
/// enough: its error grows with n, but tanh flattens faster.
Real tanh(Real x) {
  constexpr double kRoundsToOne = 20;
  Real a = x.abs().atMost(kRoundsToOne);
  Rounded n = roundProduct(a, 2 * log2e, x.getFormat().exponentBias);
  Real r = n.real.fma(-ln2 / 2, a), scale = n.getPowerOfTwo();
  SmallVector<double> doubled;
  for (auto [i, coefficient] : llvm::enumerate(x.pick(kExpm1F32, kExpm1F64)))
    doubled.push_back(std::ldexp(coefficient, static_cast<int>(i) + 1));
  Real h = scale.fma((r * r).fma(r.horner(doubled), r), scale.fma(0.5, -0.5));
  return h.easyDiv(h + 1.0).withSignOf(x);
}

/// 1 / (1 + 2^n exp(-r)). Once 2^n is infinite the true result is denormal.
Real sigmoid(Real x) {
  constexpr double kRoundsToOne = 40;
  const Format &format = x.getFormat();
  x = x.atLeast(-std::ceil(format.expHighest)).atMost(kRoundsToOne);
  Rounded n = roundProduct(x, -log2e, format.exponentBias);
  Real r = n.real.fma(format.ln2Low, n.real.fma(format.ln2High, x));
  return x.with(1.0).easyDiv(expNearZero(r, -1).fma(n.getPowerOfTwo(), 1.0));
}

} // namespace mlir::hop::functions
