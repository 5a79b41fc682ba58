//===- Powers.cpp - pow and cbrt ------------------------------------------===//
//
// Both are accurate enough that small whole results are exact.
//
//===----------------------------------------------------------------------===//

#include "backends/common/math/functions/Functions.h"

#include <cmath>

namespace mlir::hop::functions {

/// exp(y log a), where `a` is not negative. The exponential magnifies the error
/// of the product, which therefore needs more bits than the operands have.
static Real powOfMagnitude(Real a, Real y) {
  if (a.isF32())
    return exp(y.toF64() * log(a.toF64())).toF32();
  auto [high, low] = logAsSum(a);
  // This keeps the parts of y finite. It overflows with any logarithm but 0.
  constexpr double kPlenty = 0x1p70;
  y = y.atLeast(-kPlenty).atMost(kPlenty);
  Real yHigh = y.truncate(26);
  return expOfSum(yHigh * withLimitsOfLog(a, high),
                  (y - yHigh).fma(high, y * low));
}

Real pow(Real x, Real y) {
  auto isFraction = [](Real number) {
    return number.compare(Real::Compare::ONE,
                          number.apply<math::RoundEvenOp>());
  };
  Real a = x.abs();
  Real result = powOfMagnitude(a, y).unless(a.equals(1.0), 1.0);
  // Where y is whole, this says whether it is odd.
  Condition isOdd = isFraction(y * 0.5);
  Real ofFraction = result.unless((x < 0.0) & (a < kInfinity), kNan);
  return result.unless(isOdd, result.withSignOf(x))
      .unless(isFraction(y), ofFraction)
      .unless(y.compare(Real::Compare::UNO, y), y)
      .unless(y.equals(0.0) | x.equals(1.0), 1.0);
}

std::optional<Real> powByProducts(Real x, double y) {
  constexpr double kMostRoundings = 4;
  double whole = std::floor(std::abs(y)), fraction = std::abs(y) - whole;
  bool hasRoot = fraction == 0.5;
  double roundings = whole - 1 + (hasRoot ? 2 : 0) + (y < 0 ? 1 : 0);
  if ((fraction != 0 && !hasRoot) || roundings > kMostRoundings)
    return std::nullopt;
  if (y == 0)
    return x.with(1.0);

  // The divisor is kept normal wherever the quotient is finite.
  double scale = y < -1 ? 4 : 1;
  Real factor = hasRoot ? x.abs() : x;
  Real product = hasRoot ? factor.sqrt() : x;
  if (scale != 1)
    product = product * scale;
  for (int i = hasRoot ? 0 : 1; i < whole; ++i)
    product = product * factor;
  if (y < 0)
    product = x.with(scale) / product;
  return hasRoot ? product.unless((x < 0.0) & (factor < kInfinity), kNan)
                 : product;
}

/// One step of Halley's method, from a guess whose square is exact.
Real cbrt(Real x) {
  Real a = x.abs();
  Real guess =
      exp(log(a) * (1.0 / 3)).truncate((x.getFormat().fractionBits + 1) / 2);
  Real other = a / (guess * guess);
  Real root = guess.fma((other - guess) / guess.fma(2.0, other), guess);
  return root.withSignOf(x).unless(
      (a < x.getFormat().getSmallest()) | a.equals(kInfinity), x);
}

} // namespace mlir::hop::functions
