//===- Size.cpp - Arithmetic on extents that may be `?` -------------------===//

#include "hop/extent.h"
#include "lib/import/onnx/ops/Support.h"
#include "llvm/Support/CheckedArithmetic.h"

namespace hop::onnx::ops {

Size::Size(const Extent &extent) {
  if (extent.size == dynamic)
    scalar = astype(extent, DType::I64);
  else
    number = extent.size;
}

Size::Size(const Tensor &scalar)
    : number(knownInteger(scalar)), scalar(scalar) {}

Size Size::varying(Tensor scalar) {
  Size size;
  size.scalar = std::move(scalar);
  return size;
}

Tensor Size::tensor() const {
  return number ? astype(*number, DType::I64) : scalar;
}

Extent Size::extent() const {
  if (number && *number < 0)
    refuse("an extent cannot be negative, but got ", *number);
  return number ? Extent(*number) : asExtent(scalar);
}

static Size checked(std::optional<int64_t> result) {
  if (!result)
    refuse("a size does not fit in 64 bits");
  return *result;
}

Size Size::operator+(const Size &other) const {
  if (number && other.number)
    return checked(llvm::checkedAdd(*number, *other.number));
  if (is(0) || other.is(0))
    return is(0) ? other : *this;
  return varying(tensor() + other.tensor());
}

Size Size::operator-(const Size &other) const {
  if (number && other.number)
    return checked(llvm::checkedSub(*number, *other.number));
  return other.is(0) ? *this : varying(tensor() - other.tensor());
}

Size Size::operator*(const Size &other) const {
  if (number && other.number)
    return checked(llvm::checkedMul(*number, *other.number));
  if (is(1) || other.is(1))
    return is(1) ? other : *this;
  return varying(tensor() * other.tensor());
}

Size Size::operator/(const Size &other) const {
  if (other.is(0))
    refuse("cannot divide a size by 0");
  if (other.is(1) || other.is(-1))
    return *this * other;
  if (number && other.number)
    return llvm::divideFloorSigned(*number, *other.number);
  return varying(floorDivide(tensor(), other.tensor()));
}

Size Size::divideRoundingUp(const Size &other) const {
  return other.is(1) ? *this : Size(0) - (Size(0) - *this) / other;
}

Size Size::atLeast(const Size &other) const {
  if (number && other.number)
    return std::max(*number, *other.number);
  return varying(maximum(tensor(), other.tensor()));
}

Size Size::atMost(const Size &other) const {
  if (number && other.number)
    return std::min(*number, *other.number);
  return varying(minimum(tensor(), other.tensor()));
}

} // namespace hop::onnx::ops
