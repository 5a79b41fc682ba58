//===- Draw.cpp - What the samplers share ---------------------------------===//

#include "api/random/Draw.h"

#include <bit>

namespace hop::random {

using namespace numerics;
using namespace tracer;

Extents chooseShape(const Extents &shape,
                    const std::vector<Extents> &parameters) {
  Extents chosen = shape;
  for (const Extents &parameter : parameters) {
    std::optional<Extents> common = commonShape(chosen, parameter);
    if (!common ||
        (!shape.empty() && staticShape(*common) != staticShape(shape)))
      fail("cannot broadcast a parameter of shape ",
           listed(staticShape(parameter)), " to the shape ",
           listed(staticShape(chosen)));
    chosen = *common;
  }
  return chosen;
}

Draw::Draw(std::string_view name, const Operand &key, const Extents &shape,
           OptionalDType dtype, std::initializer_list<Operand> parameters)
    : op(name, key), key(asKey(key)), precision{DType::F64, true} {
  if (dtype && !isFloat(*dtype))
    fail("expected a dtype of real floats, but got ", *dtype);
  std::vector<Extents> shapes;
  for (const Operand &parameter : parameters) {
    Tensor &tensor = this->parameters.emplace_back(asFloat(parameter));
    precision = promote(precision, precisionOf(tensor));
    shapes.push_back(extentsOf(tensor));
  }
  if (dtype)
    precision = {*dtype, false};
  working = getWorkingType(precision.dtype);
  this->shape = chooseShape(shape, shapes);
  for (Tensor &parameter : this->parameters)
    parameter = broadcastTo(astype(parameter, working), this->shape);
}

Tensor Draw::uniform() const { return drawFractions(key, shape, working); }

Tensor Draw::finish(const Tensor &samples) const {
  return convert(samples, precision);
}

/// Random bits become the fraction of a float between 1 and 2.
Tensor drawFractions(const Tensor &key, const Extents &shape, DType dtype) {
  if (dtype == DType::F64)
    return bitcast((bits(key, shape, DType::U64) >> 12) |
                       std::bit_cast<int64_t>(1.0),
                   dtype) -
           1;
  // A narrow float takes the leading bits of the narrowest word that has
  // enough.
  Tensor word = bits(key, shape, DType::U32);
  Tensor fraction = dtype == DType::F32   ? word >> 9
                    : dtype == DType::F16 ? (word & 0xffc0) << 7
                                          : (word & 0xfe) << 15;
  return bitcast(fraction | std::bit_cast<int32_t>(1.0F), DType::F32) - 1;
}

Tensor drawOpenFractions(const Tensor &key, const Extents &shape, DType dtype) {
  return drawFractions(key, shape, dtype) + getEpsilon(dtype) / 2;
}

double getEpsilon(DType dtype) {
  switch (dtype) {
  case DType::F64:
    return 0x1p-52;
  case DType::F32:
    return 0x1p-23;
  default:
    return dtype == DType::F16 ? 0x1p-10 : 0x1p-7;
  }
}

} // namespace hop::random
