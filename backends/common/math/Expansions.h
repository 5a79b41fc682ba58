//===- Expansions.h - Ops in terms of simpler ops ---------------*- C++ -*-===//
//
// Operands are scalars or 1-d vectors.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_BACKENDS_COMMON_MATH_EXPANSIONS_H
#define HOP_BACKENDS_COMMON_MATH_EXPANSIONS_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::hop {

/// A constant of `type`, which is `element`'s type or a vector of it.
inline Value createSplat(ImplicitLocOpBuilder &b, Type type,
                         TypedAttr element) {
  if (auto vector = dyn_cast<VectorType>(type))
    element = DenseElementsAttr::get(vector, element);
  return arith::ConstantOp::create(b, element);
}

/// Divides a finite number by one that is at least 1/2, or is infinite. A NaN
/// must give a NaN. The quotient may be flushed to zero if it is denormal.
using EasyDivision = function_ref<Value(Value dividend, Value divisor)>;

/// Expands exp, log, tanh, sigmoid, rsqrt or a small constant power, without a
/// branch. Returns null for any other op. A target may give a cheaper `divide`
/// than its general one.
Value expandTranscendental(ImplicitLocOpBuilder &b, Operation *op,
                           EasyDivision divide = nullptr);

/// Expands pow, sin or another function that libm would compute one lane at a
/// time. Returns null for any other op.
Value expandLibraryFunction(ImplicitLocOpBuilder &b, Operation *op);

Value expandThreefry(ImplicitLocOpBuilder &b, Value key, Value counter);

/// Expands a conversion between f16 or bf16 and a wider float. Returns null for
/// any other op.
Value expandNarrowConversion(ImplicitLocOpBuilder &b, Operation *op);

/// Turns each f16 and bf16 that is only moved into an i16. LLVM would widen and
/// round it around a select or a branch, by calling a library.
void holdNarrowFloatsAsBits(Operation *root);

/// Expands a division, remainder, shift or float-to-integer conversion into ops
/// that are defined for all operands. Returns null for any other op.
Value expandPartialIntegerOp(ImplicitLocOpBuilder &b, Operation *op);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_MATH_EXPANSIONS_H
