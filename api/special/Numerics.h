//===- Numerics.h - What special functions and samplers share ---*- C++ -*-===//
//
// A "portable" function gives the same bits on every target. It calls no
// library, and spells out each fused multiply-add, so that no back end has a
// rounding to choose. Everything here takes f32 or f64.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_API_SPECIAL_NUMERICS_H
#define HOP_API_SPECIAL_NUMERICS_H

#include "api/tracer/Promotion.h"
#include "hop/ops.h"

namespace hop::numerics {

using Formula = std::function<Tensor(const Tensors &)>;
/// The derivatives of a formula in its leading arguments, given all of them and
/// its result.
using Slopes = std::function<Tensors(const Tensors &, const Tensor &)>;

/// The type in which floats of `dtype` are worked on.
inline DType getWorkingType(DType dtype) {
  return dtype == DType::F64 ? dtype : DType::F32;
}
inline bool isSingle(const Tensor &x) { return x.dtype() == DType::F32; }

/// The public function `name`. It gives `formula` operands of one shape and one
/// type, no narrower than `least`, and rounds the result to their own type.
Tensor evaluate(std::string_view name, std::initializer_list<Operand> operands,
                DType least, const Formula &formula);

/// An elementwise `formula`, whose derivatives come from `slopes`.
Tensor withSlopes(const Tensors &arguments, const Formula &formula,
                  const Slopes &slopes);

/// `a * b + c`, rounded once.
Tensor mulAdd(const Operand &a, const Operand &b, const Operand &c);

/// Coefficients start with the constant. These are portable.
Tensor polynomial(const Tensor &x, llvm::ArrayRef<double> coefficients);
struct Rational {
  std::vector<double> above, below;
};
Tensor rational(const Tensor &x, const Rational &ifF32, const Rational &ifF64);

/// The logarithm of a positive number that is neither denormal nor infinite.
Tensor portableLog(const Tensor &x);
/// erfinv(x) / x, for x strictly between -1 and 1. It is portable.
Tensor erfinvOverX(const Tensor &x);

/// The sum of (x + k)^-s for k from 0 on, for an s above 1. It must be whole
/// unless x is positive.
Tensor zeta(const Tensor &s, const Tensor &x);

/// log(rate^k exp(-rate) / k!), without the cancellation of those terms.
Tensor logPoisson(const Tensor &k, const Tensor &rate);
/// How the logarithm of a quantile of the gamma distribution moves with its
/// shape `a`.
Tensor getSlopeOfLogQuantile(const Tensor &a, const Tensor &logQuantile);

} // namespace hop::numerics

#endif // HOP_API_SPECIAL_NUMERICS_H
