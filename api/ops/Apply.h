//===- Apply.h - One elementwise op on tensors ------------------*- C++ -*-===//

#ifndef HOP_API_OPS_APPLY_H
#define HOP_API_OPS_APPLY_H

#include "api/tracer/Shapes.h"

namespace hop::tracer {

inline std::pair<Tensor, Tensor> unify(const Operand &lhs, const Operand &rhs) {
  Tensors both = unify({asTensor(lhs), asTensor(rhs)});
  return {both[0], both[1]};
}

/// The value of a real tensor, as `arith` takes it.
inline Value signless(const Tensor &x) {
  return builder().toPlain(valueOf(x)).front();
}

/// Applies `Op` to real tensors that have one type.
template <typename Op, typename... Rest>
Tensor apply(const Tensor &first, const Rest &...rest) {
  TensorBuilder &b = builder();
  Value result = Op::create(b, signless(first), signless(rest)...);
  return wrap(b.fromPlain(result, mlir::hop::elementTypeOf(valueOf(first))),
              first.isWeak());
}

} // namespace hop::tracer

#endif // HOP_API_OPS_APPLY_H
