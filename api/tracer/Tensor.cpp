//===- Tensor.cpp - Symbolic tensors --------------------------------------===//

#include "api/tracer/Shapes.h"

namespace hop {

using namespace tracer;

static const Tensor::Impl &stateOf(const Tensor &tensor) {
  if (!tensor.impl())
    throw Error("a Tensor is used before it has been given a value");
  return *tensor.impl();
}

const Type &Tensor::type() const { return stateOf(*this).type; }

bool Tensor::isWeak() const { return stateOf(*this).isWeak; }

Extent Tensor::extent(int64_t axis, Location where) const {
  OpScope op("extent", where);
  axis = resolveAxis(axis, asTensor(*this));
  Extent extent = shape()[axis];
  if (extent.size == dynamic) {
    extent.source = *this;
    extent.axis = axis;
  }
  return extent;
}

static Tensor materialize(const Tensor &tensor) {
  valueOf(tensor); // Checks that it is in scope.
  return tensor;
}

static Tensor materialize(bool number) {
  return wrap(builder().scalar(builder().getBoolAttr(number)));
}

static Tensor materialize(int64_t number) {
  return wrap(builder().scalar(builder().getI64IntegerAttr(number)), true);
}

static Tensor materialize(double number) {
  return wrap(builder().scalar(builder().getF64FloatAttr(number)), true);
}

static Tensor materialize(std::complex<double> number) {
  Value real = valueOf(materialize(number.real()));
  return wrap(builder().complex(real, valueOf(materialize(number.imag()))),
              true);
}

static Tensor materialize(const Extent &extent) {
  if (extent.size != dynamic)
    return materialize(extent.size);
  return wrap(builder().fromIndex(resolveExtent(extent)), true);
}

Tensor asTensor(const Operand &x) {
  OpScope op("asTensor", x);
  return std::visit([](const auto &value) { return materialize(value); },
                    x.value);
}

} // namespace hop
