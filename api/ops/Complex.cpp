//===- Complex.cpp - Functions of complex numbers, on their parts ---------===//
//
// The inverse functions follow Kahan, "Branch cuts for complex elementary
// functions" (1987). Derivatives come from differentiating these formulas, so a
// side of a `where` that is not taken must stay finite.
//
//===----------------------------------------------------------------------===//

#include "api/ops/Complex.h"
#include "api/ops/Apply.h"
#include "api/tracer/Promotion.h"
#include "hop/ops.h"

#include <numbers>

namespace hop {

using namespace tracer;

Tensor makeComplex(const Operand &real, const Operand &imag) {
  OpScope op("makeComplex", real);
  auto [x, y] = unify(real, imag);
  x = asWide(asFloat(x));
  return wrap(builder().complex(valueOf(x), valueOf(asWide(asFloat(y)))),
              x.isWeak());
}

static Tensor takePart(const Tensor &z, int position) {
  return wrap(builder().toPlain(valueOf(z))[position], z.isWeak());
}

Tensor real(const Operand &x) {
  OpScope op("real", x);
  Tensor z = asTensor(x);
  return isComplex(z.dtype()) ? takePart(z, 0) : z;
}

Tensor imag(const Operand &x) {
  OpScope op("imag", x);
  Tensor z = asTensor(x);
  return isComplex(z.dtype()) ? takePart(z, 1) : zerosLike(z);
}

Tensor conj(const Operand &x) {
  OpScope op("conj", x);
  Tensor z = asTensor(x);
  return wrap(builder().conjugate(valueOf(z)), z.isWeak());
}

Tensor angle(const Operand &x) {
  OpScope op("angle", x);
  return atan2(imag(x), real(x));
}

static Tensor timesI(const Tensor &z) { return makeComplex(-imag(z), real(z)); }
static Tensor overI(const Tensor &z) { return makeComplex(imag(z), -real(z)); }

/// `number + z`, which keeps the sign of an imaginary 0.
static Tensor shift(double number, const Tensor &z) {
  return makeComplex(number + real(z), imag(z));
}

Tensor complexes::scale(const Tensor &z, const Tensor &factor) {
  return makeComplex(real(z) * factor, imag(z) * factor);
}

Tensor complexes::divide(const Tensor &z, const Tensor &divisor) {
  if (!isComplex(divisor.dtype()))
    return makeComplex(real(z) / divisor, imag(z) / divisor);
  // The quotient does not depend on this, which keeps the squares in range.
  Tensor size = stopGradient(maximum(abs(real(divisor)), abs(imag(divisor))));
  Tensor isOrdinary = (size != 0) & (size != INFINITY);
  Tensor unit = where(isOrdinary, divisor / size, 1);
  return z * conj(unit) / (real(unit) * real(unit) + imag(unit) * imag(unit)) /
         size;
}

Tensor complexes::pow(const Tensor &base, const Tensor &exponent) {
  Tensor isZero = base == 0;
  Tensor power = exp(exponent * log(where(isZero, 1, base)));
  // Of the powers that are 0 there, only the first has a slope.
  Tensor ofZero =
      where(exponent == 1, base, where(real(exponent) > 0, 0.0, NAN));
  return where(isZero & (exponent != 0), ofZero, power);
}

Tensor complexes::sqrt(const Tensor &z) {
  Tensor x = real(z), y = imag(z), isZero = z == 0, isLeft = x < 0;
  // On the imaginary axis, `abs(x)` would have a derivative of 0.
  Tensor large =
      hop::sqrt(where(isZero, 1, where(isLeft, -x, x) / 2 + abs(z) / 2));
  Tensor signedLarge = copysign(large, y);
  Tensor root = makeComplex(where(isLeft, y / (2 * signedLarge), large),
                            where(isLeft, signedLarge, y / (2 * large)));
  return where(isZero, z, root);
}

Tensor complexes::rsqrt(const Tensor &z) { return 1 / sqrt(z); }

Tensor complexes::exp(const Tensor &z) {
  Tensor size = hop::exp(real(z)), y = imag(z);
  return makeComplex(size * hop::cos(y),
                     where((y == 0) & isinf(size), 0, size) * hop::sin(y));
}

Tensor complexes::exp2(const Tensor &z) { return exp(z * std::numbers::ln2); }

Tensor complexes::expm1(const Tensor &z) {
  Tensor x = real(z), y = imag(z), half = hop::sin(y / 2);
  return makeComplex(hop::expm1(x) * hop::cos(y) - 2 * half * half,
                     imag(exp(z)));
}

Tensor complexes::log(const Tensor &z) {
  return makeComplex(hop::log(abs(z)), angle(z));
}
Tensor complexes::log2(const Tensor &z) { return log(z) / std::numbers::ln2; }
Tensor complexes::log10(const Tensor &z) { return log(z) / std::numbers::ln10; }

Tensor complexes::log1p(const Tensor &z) {
  Tensor isNear = abs(z) < 0.5, near = where(isNear, z, 0),
         far = log(shift(1, z));
  Tensor x = real(near), y = imag(near);
  return makeComplex(
      where(isNear, hop::log1p(x * (2 + x) + y * y) / 2, real(far)), imag(far));
}

Tensor complexes::sinh(const Tensor &z) {
  Tensor x = real(z), y = imag(z);
  return makeComplex(hop::sinh(x) * hop::cos(y), hop::cosh(x) * hop::sin(y));
}

Tensor complexes::cosh(const Tensor &z) {
  Tensor x = real(z), y = imag(z);
  return makeComplex(hop::cosh(x) * hop::cos(y), hop::sinh(x) * hop::sin(y));
}

Tensor complexes::tanh(const Tensor &z) {
  // Beyond this it is 1 or -1, and cosh would go on to overflow.
  constexpr double kFlat = 40;
  Tensor x = clip(real(z), -kFlat, kFlat), across = hop::sinh(x),
         along = hop::cos(imag(z));
  return makeComplex(across * hop::cosh(x), along * hop::sin(imag(z))) /
         (across * across + along * along);
}

Tensor complexes::sin(const Tensor &z) { return overI(sinh(timesI(z))); }
Tensor complexes::cos(const Tensor &z) { return cosh(timesI(z)); }
Tensor complexes::tan(const Tensor &z) { return overI(tanh(timesI(z))); }
Tensor complexes::sigmoid(const Tensor &z) {
  Tensor isLeft = real(z) < 0, small = exp(where(isLeft, z, -z));
  return where(isLeft, small, 1) / shift(1, small);
}

Tensor complexes::asin(const Tensor &z) {
  Tensor below = sqrt(shift(1, -z)), above = sqrt(shift(1, z));
  return makeComplex(atan2(real(z), real(below * above)),
                     hop::asinh(imag(conj(below) * above)));
}

Tensor complexes::acos(const Tensor &z) {
  Tensor below = sqrt(shift(1, -z)), above = sqrt(shift(1, z));
  return makeComplex(2 * atan2(real(below), real(above)),
                     hop::asinh(imag(conj(above) * below)));
}

Tensor complexes::acosh(const Tensor &z) {
  Tensor below = sqrt(shift(-1, z)), above = sqrt(shift(1, z));
  return makeComplex(hop::asinh(real(conj(below) * above)),
                     2 * atan2(imag(below), real(above)));
}

Tensor complexes::atanh(const Tensor &z) { return (log1p(z) - log1p(-z)) / 2; }
Tensor complexes::asinh(const Tensor &z) { return overI(asin(timesI(z))); }
Tensor complexes::atan(const Tensor &z) { return overI(atanh(timesI(z))); }

} // namespace hop
