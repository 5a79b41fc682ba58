//===- Draw.h - What the samplers share -------------------------*- C++ -*-===//

#ifndef HOP_API_RANDOM_DRAW_H
#define HOP_API_RANDOM_DRAW_H

#include "api/special/Numerics.h"
#include "api/tracer/Shapes.h"
#include "hop/random.h"

namespace hop::random {

/// Refuses all but one key, and gives it as a u64.
Tensor asKey(const Operand &key);

/// `shape`, or if that is empty the shape that `parameters` broadcast to.
/// Refuses parameters that do not broadcast to it.
Extents chooseShape(const Extents &shape,
                    const std::vector<Extents> &parameters);

/// One call of a sampler of floats, with what the user passed made ready.
class Draw {
public:
  Draw(std::string_view name, const Operand &key, const Extents &shape,
       OptionalDType dtype, std::initializer_list<Operand> parameters = {});

  /// Multiples of the working type's epsilon, from 0 up to but not including 1.
  Tensor uniform() const;
  /// Rounds `samples` to the type of the result.
  Tensor finish(const Tensor &samples) const;

  tracer::OpScope op;
  Tensor key;
  Extents shape;
  tracer::Precision precision;
  DType working;
  /// In the working type, and broadcast to `shape`.
  Tensors parameters;
};

/// The gap between 1 and the next float.
double getEpsilon(DType dtype);

/// Multiples of the epsilon of `dtype` below 1, in its working type.
Tensor drawFractions(const Tensor &key, const Extents &shape, DType dtype);
/// The same, but halfway between those, and so above 0.
Tensor drawOpenFractions(const Tensor &key, const Extents &shape, DType dtype);

} // namespace hop::random

#endif // HOP_API_RANDOM_DRAW_H
