//===- Reflections.h - Householder's reflections ----------------*- C++ -*-===//

#ifndef HOP_API_OPS_REFLECTIONS_H
#define HOP_API_OPS_REFLECTIONS_H

#include "api/ops/Matrices.h"

namespace hop::tracer {

/// The matrix `1 - weight v v^H`, with LAPACK's signs. Its adjoint clears a
/// column below the row `number`, where it leaves the real `pivot`.
struct Reflection {
  Reflection(const Tensor &column, const Tensor &number);

  /// The vector is 0 above that row, and 1 in it. The other two have a last
  /// axis of extent 1.
  Tensor vector, weight, pivot;
};

/// Reflects each row of `columns`.
Tensor reflect(const Tensor &columns, const Tensor &vector,
               const Tensor &weight);

} // namespace hop::tracer

#endif // HOP_API_OPS_REFLECTIONS_H
