//===- Promotion.h - The element type in which operands meet ----*- C++ -*-===//

#ifndef HOP_LIB_API_TRACER_PROMOTION_H
#define HOP_LIB_API_TRACER_PROMOTION_H

#include "lib/api/tracer/Trace.h"

namespace hop::tracer {

/// The kinds of element, each of which can stand for those before it.
enum class Kind : uint8_t { Bool, Integer, Float };

Kind kindOf(DType dtype);

struct Precision {
  DType dtype;
  bool isWeak;
};

Precision precisionOf(const Tensor &tensor);

/// The higher kind wins. Within a kind a weak type gives way, and otherwise the
/// wider wins.
Precision promote(Precision lhs, Precision rhs);

/// Converts at the builder's insertion point. A constant stays a constant.
Value convert(Value value, DType dtype);

/// Refuses a constant integer that `precision` cannot hold.
Tensor convert(const Tensor &tensor, Precision precision);

/// Converts all to the type that they promote to.
Tensors promoteAll(const Tensors &tensors);

/// Converts `tensor` to `dtype` if it is weak and of no higher kind.
Tensor adaptWeak(const Tensor &tensor, DType dtype);

/// Turns integers and bools into weak floats.
Tensor asFloat(const Operand &x);
/// Turns bools into weak integers.
Tensor asNumber(const Operand &x);

/// The value of a tensor of rank 0 that is a constant integer.
std::optional<int64_t> constantInteger(const Tensor &tensor);

} // namespace hop::tracer

#endif // HOP_LIB_API_TRACER_PROMOTION_H
