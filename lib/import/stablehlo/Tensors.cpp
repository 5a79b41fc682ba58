//===- Tensors.cpp - What the rules of several ops share ------------------===//

#include "lib/import/stablehlo/Tensors.h"
#include "api/Types.h"
#include "dialects/hop/Extents.h"
#include "hop/extent.h"
#include "hop/windows.h"
#include "lib/import/Support.h"
#include "mlir/IR/Matchers.h"

namespace hop::stablehlo {

using namespace tracer;

//===----------------------------------------------------------------------===//
// Lists of axes
//===----------------------------------------------------------------------===//

Integers countTo(int64_t count) { return otherAxes(count, {}); }

Integers joined(std::initializer_list<llvm::ArrayRef<int64_t>> lists) {
  Integers all;
  for (llvm::ArrayRef<int64_t> list : lists)
    llvm::append_range(all, list);
  return all;
}

Integers otherAxes(int64_t rank, const Integers &axes) {
  return joined({mlir::hop::otherDims(rank, axes)});
}

Integers checkAxes(const Integers &axes, int64_t rank, std::string_view role) {
  if (std::ssize(axes) > rank ||
      std::ssize(otherAxes(rank, axes)) != rank - std::ssize(axes))
    fail("expected ", role, " to be distinct axes of a tensor of rank ", rank,
         ", but got ", listed(axes));
  return axes;
}

int64_t getAxis(const Node &node, llvm::StringRef name, int64_t rank) {
  int64_t axis = node.integer(name);
  if (axis < 0 || axis >= rank)
    fail("expected '", name.str(), "' to be an axis of a tensor of rank ", rank,
         ", but got ", axis);
  return axis;
}

Integers getEach(const Node &node, llvm::StringRef name, int64_t count,
                 std::optional<int64_t> fallback) {
  if (fallback && !node.attribute(name))
    return Integers(count, *fallback);
  Integers entries = node.integers(name);
  if (std::ssize(entries) != count)
    fail("expected '", name.str(), "' to have ", counted(count, "number"),
         ", but got ", entries.size());
  return entries;
}

Tensor reshapeOnce(const Tensor &x, const Extents &shape) {
  auto earlier = valueOf(x).getDefiningOp<mlir::hop::ReshapeOp>();
  return reshape(earlier ? wrap(earlier.getInput()) : x, shape);
}

Tensor arrange(const Tensor &x, const Integers &from, const Integers &to) {
  Integers kept, order;
  Shape keptShape, shape;
  for (auto [label, extent] : llvm::zip_equal(from, x.shape())) {
    if (extent == 1)
      continue;
    kept.push_back(label);
    keptShape.push_back(extent);
  }
  for (int64_t label : to) {
    size_t position = llvm::find(kept, label) - kept.begin();
    if (position != kept.size())
      order.push_back(position);
    shape.push_back(position == kept.size() ? 1 : keptShape[position]);
  }
  if (order.size() != kept.size())
    fail("an axis of a ", x.type(), " that is dropped must have the extent 1");
  if (llvm::is_sorted(order))
    return shape == x.shape() ? x : reshapeOnce(x, shape);
  return reshape(transpose(reshape(x, keptShape), order), shape);
}

Tensor iotaAlong(const Extents &shape, int64_t axis, DType dtype) {
  Tensor positions = dtype == DType::Bool ? arange(shape[axis]) != 0
                                          : arange(shape[axis], dtype);
  return wrap(
      builder().broadcast(valueOf(positions), resolveExtents(shape), axis));
}

//===----------------------------------------------------------------------===//
// Integers that give positions and extents
//===----------------------------------------------------------------------===//

static int64_t sizeOf(Value tensor) {
  llvm::ArrayRef<int64_t> shape = mlir::hop::shapeOf(tensor);
  return llvm::is_contained(shape, dynamic) ? dynamic : *countElements(shape);
}

/// The value that `op` has copied to its element `position`, which this changes
/// to the position in that value. Null if there is none.
static Value findSource(mlir::Operation *op, int64_t &position) {
  if (mlir::isa_and_present<mlir::hop::ReshapeOp>(op))
    return op->getOperand(0);
  if (mlir::isa_and_present<mlir::hop::BroadcastOp>(op) &&
      sizeOf(op->getOperand(0)) == 1) {
    position = 0;
    return op->getOperand(0);
  }
  auto join = mlir::dyn_cast_if_present<mlir::hop::ConcatenateOp>(op);
  if (!join ||
      *countElements(mlir::hop::shapeOf(join).take_front(join.getDim())) != 1)
    return {};
  for (Value piece : join.getInputs()) {
    if (position < sizeOf(piece))
      return piece;
    position -= sizeOf(piece);
  }
  return {};
}

static Tensor elementAt(Value integers, int64_t position) {
  while (Value source = findSource(integers.getDefiningOp(), position))
    integers = source;
  if (mlir::DenseIntElementsAttr numbers;
      matchPattern(integers, mlir::m_Constant(&numbers)))
    return wrap(
        builder().scalar(numbers.getValues<mlir::IntegerAttr>()[position]));
  if (sizeOf(integers) == 1)
    return reshape(wrap(integers), Shape{});
  return reshape(wrap(integers), {-1})[position];
}

Tensors elementsOf(const Tensor &integers) {
  int64_t size = sizeOf(valueOf(integers));
  if (!isInteger(integers.dtype()) || size == dynamic ||
      size > 2 * mlir::hop::kMaxRank)
    fail("expected an integer or two for each axis, but got ", integers.type());
  Tensors elements;
  for (int64_t position : llvm::seq(size))
    elements.push_back(elementAt(valueOf(integers), position));
  return elements;
}

std::optional<int64_t> findConstant(const Tensor &integer) {
  if (!isInteger(integer.dtype()) || integer.rank() != 0)
    return std::nullopt;
  return constantInteger(astype(integer, DType::I64));
}

Extent toExtent(const Tensor &integer) {
  return asExtent(astype(asInteger(integer, "an extent"), DType::I64));
}

Extents toExtents(const Tensor &sizes, const Shape &declared) {
  Tensors elements = elementsOf(sizes);
  if (elements.size() != declared.size())
    fail("expected ", counted(declared.size(), "extent"), ", but got ",
         sizes.type());
  Extents extents;
  for (auto [element, size] : llvm::zip(elements, declared))
    extents.push_back(size == dynamic ? toExtent(element) : size);
  return extents;
}

bool areEqual(const Extent &lhs, const Extent &rhs) {
  using mlir::hop::traceExtent;
  if (lhs.size != dynamic || rhs.size != dynamic)
    return lhs.size == rhs.size;
  return traceExtent({valueOf(lhs.source), lhs.axis}) ==
         traceExtent({valueOf(rhs.source), rhs.axis});
}

Tensor toStarts(const Tensor &integers) {
  if (!isInteger(integers.dtype()))
    fail("expected positions that are integers, but got ", integers.type());
  return asPositions(
      integers.dtype() == DType::U64 ? minimum(integers, INT64_MAX) : integers);
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

/// The axes along which a window of `sizes` can move.
static Dims findMovingAxes(const Tensor &x, const Tensors &starts,
                           const Extents &sizes) {
  Shape shape = staticShape(sizes);
  if (std::ssize(starts) != x.rank() || std::ssize(sizes) != x.rank())
    fail("expected a start and a size for each axis of a ", x.type(),
         ", but got ", counted(starts.size(), "start"), " and the sizes ",
         listed(shape));
  Dims moving;
  for (int64_t axis : llvm::seq(x.rank())) {
    expectScalar(starts[axis], "each start");
    int64_t extent = x.shape()[axis], size = shape[axis];
    if (size != dynamic && (size < 0 || (extent != dynamic && size > extent)))
      fail("a window of the shape ", listed(shape), " does not fit in a ",
           x.type());
    if (!areEqual(sizes[axis], x.extent(axis)))
      moving.push_back(axis);
  }
  return moving;
}

Tensor readWindow(const Tensor &x, const Tensors &starts,
                  const Extents &sizes) {
  Integers offsets(x.rank(), 0);
  Shape fixedSizes = x.shape();
  Dims dims;
  Values movingStarts;
  MixedShape movingSizes;
  for (int64_t axis : findMovingAxes(x, starts, sizes)) {
    Tensor start = toStarts(starts[axis]);
    std::optional<int64_t> offset = findConstant(start);
    int64_t extent = x.shape()[axis], size = sizes[axis].size;
    if (offset && extent != dynamic && size != dynamic) {
      offsets[axis] = std::clamp<int64_t>(*offset, 0, extent - size);
      fixedSizes[axis] = size;
      continue;
    }
    dims.push_back(axis);
    movingStarts.push_back(valueOf(start));
    movingSizes.push_back(resolveExtent(sizes[axis]));
  }
  Value window = valueOf(x);
  if (!dims.empty())
    window = builder().dynamicSlice(window, movingStarts, dims, movingSizes);
  for (int64_t axis : dims)
    fixedSizes[axis] = sizes[axis].size;
  return wrap(
      builder().slice(window, offsets, fixedSizes, Integers(x.rank(), 1)));
}

Tensor writeWindow(const Tensor &x, const Tensors &starts,
                   const Tensor &update) {
  if (update.dtype() != x.dtype())
    fail("cannot put a ", update.type(), " into a ", x.type());
  Dims dims = findMovingAxes(x, starts, extentsOf(update));
  if (dims.empty())
    return update;
  Values moving;
  for (int64_t axis : dims)
    moving.push_back(valueOf(toStarts(starts[axis])));
  return wrap(
      builder().dynamicUpdateSlice(valueOf(x), moving, valueOf(update), dims));
}

Tensor takeEvery(const Tensor &x, const Integers &steps) {
  std::vector<Index> slices;
  for (int64_t step : steps) {
    if (step < 1)
      fail("expected positive strides, but got ", listed(steps));
    slices.emplace_back(Slice{.step = step});
  }
  return x[slices];
}

Tensor padOrCrop(const Tensor &x, const Tensor &value, const Integers &low,
                 const Integers &high, const Integers &dilations) {
  std::vector<Padding> widths;
  std::vector<Index> kept;
  for (auto [before, after] : llvm::zip_equal(low, high)) {
    widths.push_back(
        {std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)});
    kept.emplace_back(Slice{std::max<int64_t>(-before, 0),
                            after < 0 ? std::optional(after) : std::nullopt});
  }
  return pad(dilate(x, dilations, value), widths, value)[kept];
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

void expectSameRank(const Type &first, const Type &second) {
  if (first.rank() != second.rank())
    fail("expected tensors of one rank, but got ", first, " and ", second);
}

void expectSameShape(llvm::ArrayRef<Tensor> tensors) {
  for (const Tensor &tensor : tensors) {
    if (tensor.shape() != tensors.front().shape())
      fail("expected operands of one shape, but got ", tensors.front().type(),
           " and ", tensor.type());
  }
}

void expectSameType(llvm::ArrayRef<Tensor> tensors) {
  for (const Tensor &tensor : tensors) {
    if (tensor.type() != tensors.front().type())
      fail("expected operands of one type, but got ", tensors.front().type(),
           " and ", tensor.type());
  }
}

Tensor expectScalar(const Tensor &x, std::string_view role) {
  if (x.rank() != 0)
    fail("expected ", role, " to have rank 0, but got ", x.type());
  return x;
}

} // namespace hop::stablehlo
