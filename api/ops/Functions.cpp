//===- Functions.cpp - Functions of floats --------------------------------===//

#include "api/ops/Apply.h"
#include "api/ops/Complex.h"
#include "api/tracer/Promotion.h"
#include "hop/ops.h"

#include <cmath>

namespace hop {

using namespace tracer;
namespace math = mlir::math;

template <typename Op>
static Tensor onFloat(std::string_view name, const Operand &x,
                      Tensor (*onComplex)(const Tensor &) = nullptr) {
  OpScope op(name, x);
  if (Tensor input = asTensor(x); onComplex && isComplex(input.dtype()))
    return onComplex(input);
  return apply<Op>(asFloat(x));
}

Tensor sqrt(const Operand &x) {
  return onFloat<math::SqrtOp>("sqrt", x, complexes::sqrt);
}
Tensor rsqrt(const Operand &x) {
  return onFloat<math::RsqrtOp>("rsqrt", x, complexes::rsqrt);
}
Tensor exp(const Operand &x) {
  return onFloat<math::ExpOp>("exp", x, complexes::exp);
}
Tensor exp2(const Operand &x) {
  return onFloat<math::Exp2Op>("exp2", x, complexes::exp2);
}
Tensor expm1(const Operand &x) {
  return onFloat<math::ExpM1Op>("expm1", x, complexes::expm1);
}
Tensor log(const Operand &x) {
  return onFloat<math::LogOp>("log", x, complexes::log);
}
Tensor log2(const Operand &x) {
  return onFloat<math::Log2Op>("log2", x, complexes::log2);
}
Tensor log10(const Operand &x) {
  return onFloat<math::Log10Op>("log10", x, complexes::log10);
}
Tensor log1p(const Operand &x) {
  return onFloat<math::Log1pOp>("log1p", x, complexes::log1p);
}
Tensor sin(const Operand &x) {
  return onFloat<math::SinOp>("sin", x, complexes::sin);
}
Tensor cos(const Operand &x) {
  return onFloat<math::CosOp>("cos", x, complexes::cos);
}
Tensor tan(const Operand &x) {
  return onFloat<math::TanOp>("tan", x, complexes::tan);
}
Tensor asin(const Operand &x) {
  return onFloat<math::AsinOp>("asin", x, complexes::asin);
}
Tensor acos(const Operand &x) {
  return onFloat<math::AcosOp>("acos", x, complexes::acos);
}
Tensor atan(const Operand &x) {
  return onFloat<math::AtanOp>("atan", x, complexes::atan);
}
Tensor sinh(const Operand &x) {
  return onFloat<math::SinhOp>("sinh", x, complexes::sinh);
}
Tensor cosh(const Operand &x) {
  return onFloat<math::CoshOp>("cosh", x, complexes::cosh);
}
Tensor tanh(const Operand &x) {
  return onFloat<math::TanhOp>("tanh", x, complexes::tanh);
}
Tensor asinh(const Operand &x) {
  return onFloat<math::AsinhOp>("asinh", x, complexes::asinh);
}
Tensor acosh(const Operand &x) {
  return onFloat<math::AcoshOp>("acosh", x, complexes::acosh);
}
Tensor atanh(const Operand &x) {
  return onFloat<math::AtanhOp>("atanh", x, complexes::atanh);
}
Tensor sigmoid(const Operand &x) {
  return onFloat<mlir::hop::SigmoidOp>("sigmoid", x, complexes::sigmoid);
}
Tensor cbrt(const Operand &x) { return onFloat<math::CbrtOp>("cbrt", x); }
Tensor erf(const Operand &x) { return onFloat<math::ErfOp>("erf", x); }
Tensor erfc(const Operand &x) { return onFloat<math::ErfcOp>("erfc", x); }

Tensor atan2(const Operand &y, const Operand &x) {
  OpScope op("atan2", y);
  auto [rise, run] = unify(y, x);
  return apply<math::Atan2Op>(asFloat(rise), asFloat(run));
}

Tensor relu(const Operand &x) {
  OpScope op("relu", x);
  return where(x <= 0, 0, x);
}

Tensor softplus(const Operand &x) {
  OpScope op("softplus", x);
  // Unlike maximum and abs, these are smooth together at 0.
  Tensor input = asFloat(x), isPositive = input > 0;
  return where(isPositive, input, 0) +
         log1p(exp(where(isPositive, -input, input)));
}

Tensor logaddexp(const Operand &lhs, const Operand &rhs) {
  OpScope op("logaddexp", lhs);
  auto [a, b] = unify(asFloat(lhs), asFloat(rhs));
  Tensor isLeft = a > b, high = where(isLeft, a, b), low = where(isLeft, b, a);
  // Equal infinities have no difference, and NaN must not reach the gradient.
  Tensor gap = where((low == high) & isinf(high), -INFINITY, low - high);
  return where(high == -INFINITY, stopGradient(high), high) + log1p(exp(gap));
}

} // namespace hop
