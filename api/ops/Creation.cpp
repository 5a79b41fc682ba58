//===- Creation.cpp - Constants, ranges and conversions -------------------===//

#include "api/Types.h"
#include "api/tracer/Promotion.h"
#include "api/tracer/Shapes.h"
#include "hop/ops.h"

namespace hop {

using namespace tracer;

Tensor constant(const Array &values, Location where) {
  OpScope op("constant", where);
  return wrap(makeConstant(values));
}

Tensor detail::sharedConstant(const Array &values, Location where) {
  OpScope op("constant", where);
  return wrap(makeConstant(values, /*mayShare=*/true));
}

/// `x` as `dtype`, if one is given.
static Tensor withDType(const Operand &x, std::optional<DType> dtype) {
  return dtype ? convert(asTensor(x), {*dtype, false}) : asTensor(x);
}

Tensor full(const Extents &shape, const Operand &value,
            std::optional<DType> dtype) {
  OpScope op("full", value);
  return broadcastTo(withDType(value, dtype), shape);
}

Tensor zeros(const Extents &shape, std::optional<DType> dtype, Location where) {
  OpScope op("zeros", where);
  return full(shape, 0.0, dtype);
}

Tensor ones(const Extents &shape, std::optional<DType> dtype, Location where) {
  OpScope op("ones", where);
  return full(shape, 1.0, dtype);
}

Tensor fullLike(const Operand &x, const Operand &value) {
  OpScope op("fullLike", x);
  Tensor model = asTensor(x);
  return full(extentsOf(model), convert(asTensor(value), precisionOf(model)));
}

Tensor zerosLike(const Operand &x) {
  OpScope op("zerosLike", x);
  return fullLike(x, 0);
}

Tensor onesLike(const Operand &x) {
  OpScope op("onesLike", x);
  return fullLike(x, 1);
}

Tensor eye(const Extent &size, std::optional<DType> dtype, Location where) {
  OpScope op("eye", where);
  Tensor positions = arange(size, DType::I32);
  Tensor diagonal = expandDims(positions, 1) == positions;
  return dtype ? astype(diagonal, *dtype) : asFloat(diagonal);
}

Tensor arange(const Extent &stop, std::optional<DType> dtype, Location where) {
  OpScope op("arange", where);
  if (dtype == DType::Bool)
    fail("cannot count in bools");
  if (dtype && isComplex(*dtype))
    return astype(arange(stop), *dtype);
  mlir::Type type = toMlir(dtype.value_or(DType::I64), builder().getContext());
  return wrap(builder().iota(resolveExtent(stop), type), !dtype);
}

Tensor arange(int64_t start, int64_t stop, int64_t step,
              std::optional<DType> dtype, Location where) {
  OpScope op("arange", where);
  int64_t distance = 0;
  if (step == 0)
    fail("the step cannot be 0");
  if (llvm::SubOverflow(stop, start, distance) || distance == INT64_MIN)
    fail("the distance from ", start, " to ", stop, " does not fit in i64");
  int64_t count = std::max<int64_t>(llvm::divideCeilSigned(distance, step), 0);
  return withDType(arange(count) * step + start, dtype);
}

Tensor astype(const Operand &x, DType dtype) {
  OpScope op("astype", x);
  return wrap(convert(valueOf(asTensor(x)), dtype));
}

Tensor bitcast(const Operand &x, DType dtype) {
  OpScope op("bitcast", x);
  Tensor input = asReal(x);
  if (isComplex(dtype) ||
      detail::infoOf(dtype).bits != detail::infoOf(input.dtype()).bits)
    fail("cannot take the bits of a ", input.type(), " for ", dtype,
         ", which must be real and as wide");
  TensorBuilder &b = builder();
  mlir::Type element = toMlir(dtype, b.getContext());
  Value bits = b.toPlain(valueOf(input)).front();
  mlir::Type plain =
      mlir::hop::withElements(bits, mlir::hop::getPlainType(element));
  if (plain != bits.getType())
    bits = mlir::arith::BitcastOp::create(b, plain, bits);
  return wrap(b.fromPlain(bits, element));
}

DType detail::promoteDTypes(const std::vector<std::pair<DType, bool>> &types) {
  Precision common{DType::Bool, false};
  for (auto [dtype, isWeak] : types)
    common = promote(common, {dtype, isWeak});
  return common.dtype;
}

Tensor weak(const Operand &x) {
  OpScope op("weak", x);
  return wrap(valueOf(asTensor(x)), /*isWeak=*/true);
}

Tensor stopGradient(const Operand &x) {
  OpScope op("stopGradient", x);
  Tensor input = asTensor(x);
  return wrap(mlir::hop::StopGradientOp::create(builder(), valueOf(input)),
              input.isWeak());
}

} // namespace hop
