//===- Products.cpp - Matrix products and convolutions --------------------===//

#include "api/ops/Along.h"
#include "api/ops/Convolutions.h"

namespace hop {

using namespace tracer;

/// The extents before the last two.
static Extents batchOf(const Tensor &matrices) {
  Extents extents = extentsOf(matrices);
  extents.erase(extents.end() - 2, extents.end());
  return extents;
}

static Value withBatch(const Tensor &matrices, Extents batch) {
  batch.insert(batch.end(), {matrices.extent(-2), matrices.extent(-1)});
  return valueOf(stretch(matrices, batch));
}

Tensor matmul(const Operand &lhs, const Operand &rhs) {
  OpScope op("matmul", lhs);
  Tensor left = asTensor(lhs), right = asTensor(rhs);
  auto refuse = [&](const auto &...reason) {
    fail("cannot multiply ", left.type(), " by ", right.type(), ": ",
         reason...);
  };
  if (left.rank() == 0 || right.rank() == 0)
    refuse("to scale by a number, use *");
  Tensors both = promoteAll({asNumber(left), asNumber(right)});
  Tensor a = left.rank() == 1 ? expandDims(both[0], 0) : both[0];
  Tensor b = right.rank() == 1 ? expandDims(both[1], 1) : both[1];
  if (a.extent(-1).size != b.extent(-2).size)
    refuse("the first must have as many columns as the second has rows");
  std::optional<Extents> batch = commonShape(batchOf(a), batchOf(b));
  if (!batch)
    refuse("the axes before the last two do not broadcast");

  Value x = withBatch(a, *batch), y = withBatch(b, *batch);
  Tensor product = wrap(builder().matmul(x, y), a.isWeak());
  if (left.rank() == 1)
    product = squeeze(product, -2);
  if (right.rank() == 1)
    product = squeeze(product, -1);
  bool isLogical = left.dtype() == DType::Bool && right.dtype() == DType::Bool;
  return isLogical ? product != 0 : product;
}

Tensor outer(const Operand &lhs, const Operand &rhs) {
  OpScope op("outer", lhs);
  return reshape(lhs, {-1, 1}) * reshape(rhs, {1, -1});
}

static void checkConvolution(const Tensor &x, const Tensor &kernel,
                             int64_t numSpatial, const ConvOptions &options) {
  if (x.rank() != numSpatial + 2 || kernel.rank() != numSpatial + 2)
    fail("expected an input and a kernel of rank ", numSpatial + 2,
         ", but got ", x.type(), " and ", kernel.type());
  if (llvm::is_contained(kernel.shape(), dynamic) ||
      llvm::is_contained(kernel.shape(), 0))
    fail("expected a kernel that is static and not empty, but got ",
         kernel.type());
  for (int64_t amount :
       llvm::concat<const int64_t>(options.stride, options.dilation)) {
    if (amount < 1 || amount > INT32_MAX)
      fail("expected a positive stride and dilation, but got ", amount);
  }
  if (options.groups < 1 || kernel.shape()[0] % options.groups != 0)
    fail("cannot share the ", kernel.shape()[0], " outputs of a ",
         kernel.type(), " among ", options.groups, " groups");
  if (x.shape()[1] != kernel.shape()[1] * options.groups)
    fail("expected ", kernel.shape()[1] * options.groups, " channels for a ",
         kernel.type(), " in ", counted(options.groups, "group"), ", but got ",
         x.type());
}

/// The number of places that the kernel takes along `dim`.
static Count countPositions(const Tensor &x, int64_t dim, int64_t taps,
                            int64_t stride, int64_t dilation) {
  int64_t extent = x.shape()[dim];
  uint64_t reach = llvm::SaturatingMultiply<uint64_t>(taps - 1, dilation);
  if (reach >= static_cast<uint64_t>(extent == dynamic ? INT64_MAX : extent))
    fail("the kernel spans ", llvm::SaturatingAdd<uint64_t>(reach, 1),
         " positions along axis ", dim, ", but the padded input ",
         extent == dynamic ? "cannot" : text("has only ", extent));
  return Count(builder().extent(valueOf(x), dim))
      .minus(static_cast<int64_t>(reach))
      .atLeast(0)
      .dividedBy(stride);
}

/// Splits axis `dim` into `groups` parts, and makes those the first axis.
static Value splitGroups(const Tensor &x, int64_t dim, int64_t groups) {
  Shape shape = x.shape();
  shape[dim] /= groups;
  shape.insert(shape.begin() + dim, groups);
  return builder().moveDim(builder().reshape(valueOf(x), shape), dim, 0);
}

Tensor tracer::convolve(const Tensor &x, const Tensor &kernel,
                        int64_t numSpatial, const ConvOptions &options) {
  OpScope op("convolve", x);
  checkConvolution(x, kernel, numSpatial, options);
  std::vector<Padding> widths =
      forEachAxis(options.padding, numSpatial, "padding");
  widths.insert(widths.begin(), 2, Padding{});
  Shape stride = forEachAxis(options.stride, numSpatial, "stride");
  Shape dilation = forEachAxis(options.dilation, numSpatial, "dilation");
  Tensors both = promoteAll({asNumber(x), asNumber(kernel)});
  Tensor padded = pad(both[0], widths);

  MixedShape positions;
  for (int64_t i : llvm::seq(numSpatial))
    positions.push_back(countPositions(padded, i + 2, kernel.shape()[i + 2],
                                       stride[i], dilation[i]));
  auto [sizes, extents] = mlir::decomposeMixedValues(positions);
  Shape shape{x.shape()[0], kernel.shape()[0]};
  llvm::append_range(shape, sizes);
  checkShape(shape);
  Shape grouped = shape;
  grouped[1] /= options.groups;
  grouped.insert(grouped.begin(), options.groups);

  TensorBuilder &b = builder();
  Value input = splitGroups(padded, 1, options.groups);
  Value weights = splitGroups(both[1], 0, options.groups);
  Value groups = mlir::hop::ConvolutionOp::create(
      b, mlir::hop::shapedType(input).clone(grouped), input, weights, stride,
      dilation, extents);
  Tensor result =
      wrap(b.reshape(b.moveDim(groups, 0, 1), shape), padded.isWeak());
  bool isLogical = x.dtype() == DType::Bool && kernel.dtype() == DType::Bool;
  return isLogical ? result != 0 : result;
}

Tensor conv1d(const Operand &x, const Operand &kernel,
              const ConvOptions &options) {
  OpScope op("conv1d", x);
  return convolve(asTensor(x), asTensor(kernel), 1, options);
}

Tensor conv2d(const Operand &x, const Operand &kernel,
              const ConvOptions &options) {
  OpScope op("conv2d", x);
  return convolve(asTensor(x), asTensor(kernel), 2, options);
}

} // namespace hop
