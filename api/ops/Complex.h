//===- Complex.h - Functions of complex numbers, on their parts -*- C++ -*-===//

#ifndef HOP_API_OPS_COMPLEX_H
#define HOP_API_OPS_COMPLEX_H

#include "hop/tensor.h"

/// Each has the branch cuts of its namesake in C.
namespace hop::complexes {

Tensor scale(const Tensor &z, const Tensor &factor);
/// `divisor` may be real.
Tensor divide(const Tensor &z, const Tensor &divisor);
Tensor pow(const Tensor &base, const Tensor &exponent);

Tensor sqrt(const Tensor &z);
Tensor rsqrt(const Tensor &z);
Tensor exp(const Tensor &z);
Tensor exp2(const Tensor &z);
Tensor expm1(const Tensor &z);
Tensor log(const Tensor &z);
Tensor log2(const Tensor &z);
Tensor log10(const Tensor &z);
Tensor log1p(const Tensor &z);
Tensor sin(const Tensor &z);
Tensor cos(const Tensor &z);
Tensor tan(const Tensor &z);
Tensor asin(const Tensor &z);
Tensor acos(const Tensor &z);
Tensor atan(const Tensor &z);
Tensor sinh(const Tensor &z);
Tensor cosh(const Tensor &z);
Tensor tanh(const Tensor &z);
Tensor asinh(const Tensor &z);
Tensor acosh(const Tensor &z);
Tensor atanh(const Tensor &z);
Tensor sigmoid(const Tensor &z);

} // namespace hop::complexes

#endif // HOP_API_OPS_COMPLEX_H
