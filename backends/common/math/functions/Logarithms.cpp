//===- Logarithms.cpp - log and its kin -----------------------------------===//
//
// Each splits x into 2^n (1 + f), with 1 + f within a factor of sqrt 2 of 1.
// Then log(1 + f) = 2 atanh(u / 2), where u = f / (1 + f / 2).
//
//===----------------------------------------------------------------------===//

#include "backends/common/math/functions/Functions.h"

#include <cmath>
#include <numbers>

namespace mlir::hop::functions {

using std::numbers::ln2;

// 2 atanh(u / 2) = u + u^3 P(u^2)
constexpr double kLogF32[] = {0.0833334701, 0.0124929919, 0.00233366695};
constexpr double kLogF64[] = {0.083333333333334177,  0.012499999999817617,
                              0.0022321428704698948, 0.00043402731661874346,
                              8.8786925780570163e-5, 1.8693968475672701e-5,
                              4.5152202534711979e-6};
// 2 atanh(u / 2) = u + u^3 / 12 + u^5 P(u^2)
constexpr double kLogTailF64[] = {0.012500000000000703,   0.0022321428570393089,
                                  0.00043402778357996651, 8.8778244244412539e-5,
                                  1.8782659761285058e-5,  4.0456768917782602e-6,
                                  1.0067607078037014e-6};

namespace {

struct Split {
  Real n, f;
  /// n, where a float has its exponent.
  Value exponentField;
};

} // namespace

static Split split(Real x) {
  ImplicitLocOpBuilder &b = *x.builder;
  Value bits = x.getBits(), shift = x.integer(x.getFormat().fractionBits);
  Value lowest = x.with(std::numbers::sqrt2 / 2).getBits();
  Value n =
      arith::ShRSIOp::create(b, arith::SubIOp::create(b, bits, lowest), shift);
  Value field = arith::ShLIOp::create(b, n, shift);
  // Few targets convert a vector of i64 in one instruction.
  if (!x.isF32())
    n = arith::TruncIOp::create(b, x.withLanes(b.getI32Type()), n);
  return {x.with(arith::SIToFPOp::create(b, x.value.getType(), n)),
          x.fromBits(arith::SubIOp::create(b, bits, field)) - 1.0, field};
}

/// log(1 + f). Since u = f - u f / 2, the rounding of u touches only a small
/// part of the result.
static Real logNearOne(Real f) {
  Real u = f.easyDiv(f.fma(0.5, 1.0)), z = u * u;
  return u.fma(z.fma(z.estrin(f.pick(kLogF32, kLogF64)), f * -0.5), f);
}

Real withLimitsOfLog(Real x, Real otherwise) {
  return otherwise.unless(x.compare(Real::Compare::UGE, kInfinity), x)
      .unless(x < x.getFormat().getSmallest(), -kInfinity)
      .unless(x < 0.0, kNan);
}

Real log(Real x) {
  Split parts = split(x);
  return withLimitsOfLog(x, parts.n.fma(ln2, logNearOne(parts.f)));
}

Real log2(Real x) {
  Split parts = split(x);
  return withLimitsOfLog(x,
                         logNearOne(parts.f).fma(std::numbers::log2e, parts.n));
}

/// With two parts for log10(2), a power of ten gives a whole number.
Real log10(Real x) {
  constexpr double kHigh = 0x1.344p-2, kLow = 4.6050389811952137e-6;
  Split parts = split(x);
  Real small = logNearOne(parts.f).fma(std::numbers::log10e, parts.n * kLow);
  return withLimitsOfLog(x, parts.n.fma(kHigh, small));
}

/// log(1 + x) + doublings ln 2.
static Real logOfOnePlus(Real x, std::optional<Real> doublings = {}) {
  Real sum = x + 1.0, lost = x - (sum - 1.0);
  Split parts = split(sum);
  // 2^(1 - n), which unlike 2^-n has bits for every n.
  Real scale = x.fromBits(arith::SubIOp::create(
      *x.builder, x.with(2.0).getBits(), parts.exponentField));
  Real f = lost.fma(scale * 0.5, parts.f);
  Real n = doublings ? parts.n + *doublings : parts.n;
  return withLimitsOfLog(sum, n.fma(ln2, logNearOne(f)));
}

Real log1p(Real x) { return logOfOnePlus(x); }

/// log1p(x + extra), where `extra` nears x as x grows, and may overflow.
static Real logOfOnePlusSum(Real x, Real extra) {
  Condition isHuge = x > std::ldexp(4.0, x.getFormat().fractionBits);
  return logOfOnePlus((x + extra).unless(isHuge, x),
                      x.with(0.0).unless(isHuge, 1.0));
}

Real asinh(Real x) {
  Real a = x.abs();
  return logOfOnePlusSum(a, a * a / (a.fma(a, 1.0).sqrt() + 1.0)).withSignOf(x);
}

Real acosh(Real x) {
  Real t = x - 1.0;
  return logOfOnePlusSum(t, t.fma(t, t + t).sqrt()).unless(t < 0.0, kNan);
}

Real atanh(Real x) {
  Real a = x.abs();
  return (log1p((a + a) / (x.with(1.0) - a)) * 0.5).withSignOf(x);
}

std::pair<Real, Real> logAsSum(Real x) {
  const Format &format = x.getFormat();
  auto [n, f, field] = split(x);
  // u has a first part so short that its cube, times a short 1/12, is exact.
  constexpr double kTwelfthHigh = 0x1.555p-4;
  constexpr double kTwelfthLow = (1 - 12 * kTwelfthHigh) / 12;
  Real inverse = x.with(1.0) / f.fma(0.5, 1.0);
  Real uHigh = (f * inverse).truncate(13), fHigh = f.truncate(26);
  Real half = uHigh * -0.5;
  Real uLow = half.fma(f - fHigh, half.fma(fHigh, f - uHigh)) * inverse;
  Real u = uHigh + uLow, z = u * u;
  Real square = uHigh * uHigh, cube = square * uHigh;
  Real cubeLow = uLow * u.fma(u + uHigh, square);

  Real rest = cube.fma(kTwelfthLow, n.fma(format.ln2Low, uLow));
  rest = (z * z * u).fma(z.estrin(kLogTailF64), cubeLow.fma(1.0 / 12, rest));
  Real whole = n * format.ln2High, cubic = cube * kTwelfthHigh;
  Real high = (whole + uHigh + cubic + rest).truncate(26);
  return {high, whole - high + uHigh + cubic + rest};
}

} // namespace mlir::hop::functions
