//===- Indexing.cpp - Gathers and scatters --------------------------------===//
//
// Exporters spell most slices and their updates as a Gather or a ScatterND at
// constant positions. Those become slices again, since a slice is a view that
// fuses with its neighbours, and its update is done in place.
//
//===----------------------------------------------------------------------===//

#include "lib/import/onnx/ops/Support.h"

namespace hop::onnx::ops {

//===--- Positions that are known ---===//

static std::optional<Integers> knownPositions(const Tensor &positions) {
  if (!isInteger(positions.dtype()))
    refuse("expected indices that are integers, but got ", positions.type());
  std::optional<Array> known = knownArray(positions);
  if (!known)
    return std::nullopt;
  Array wide = known->astype(DType::I64);
  return Integers(wide.values<int64_t>().begin(), wide.values<int64_t>().end());
}

/// Counts a constant position from the start of a static axis.
static int64_t resolvePosition(int64_t position, const Tensor &x,
                               int64_t axis) {
  int64_t extent = x.shape()[axis];
  if (position < -extent || position >= extent)
    refuse("index ", position, " is out of range for axis ", axis, " of a ",
           x.type());
  return position < 0 ? position + extent : position;
}

/// The slice that picks `positions`, which are not negative, if there is one.
static std::optional<Slice> asSlice(std::span<const int64_t> positions) {
  int64_t step = positions.size() > 1 ? positions[1] - positions[0] : 1;
  auto isUneven = [&](int64_t a, int64_t b) { return b - a != step; };
  if (step == 0 ||
      std::ranges::adjacent_find(positions, isUneven) != positions.end())
    return std::nullopt;
  int64_t stop = positions.back() + (step > 0 ? 1 : -1);
  return Slice{positions.front(), stop < 0 ? std::nullopt : std::optional(stop),
               step};
}

/// A slice for each of the `count` rows of `positions`, if they are few.
static std::optional<Tensors> sliceRows(const Tensor &x, int64_t axis,
                                        const Integers &positions,
                                        size_t count) {
  constexpr size_t kMostSlices = 16;
  size_t length = positions.size() / count;
  if (count > std::min(kMostSlices, length))
    return std::nullopt;
  Tensors rows;
  for (size_t row : llvm::seq(count)) {
    std::optional<Slice> slice =
        asSlice(std::span(positions).subspan(row * length, length));
    if (!slice)
      return std::nullopt;
    rows.push_back(indexAlong(x, axis, *slice));
  }
  return rows;
}

static Integers transposed(const Integers &matrix, size_t rows) {
  Integers result;
  for (size_t column : llvm::seq(matrix.size() / rows)) {
    for (size_t row : llvm::seq(rows))
      result.push_back(matrix[row * (matrix.size() / rows) + column]);
  }
  return result;
}

Tensor takeAlong(const Tensor &x, int64_t axis, const Tensor &positions) {
  std::optional<Integers> known = knownPositions(positions);
  if (!known || known->empty() || x.shape()[axis] == dynamic)
    return indexAlong(x, axis, positions);
  for (int64_t &position : *known)
    position = resolvePosition(position, x, axis);

  if (std::optional<Slice> slice = asSlice(*known)) {
    Shape shape = x.shape();
    shape.insert(shape.erase(shape.begin() + axis), positions.shape().begin(),
                 positions.shape().end());
    return reshape(indexAlong(x, axis, *slice), shape);
  }
  // Sliding windows, with the taps along either axis.
  if (positions.rank() == 2) {
    size_t rows = positions.shape()[0], columns = positions.shape()[1];
    if (auto slices = sliceRows(x, axis, *known, rows))
      return stack(*slices, axis);
    if (auto slices = sliceRows(x, axis, transposed(*known, rows), columns))
      return stack(*slices, axis + 1);
  }
  return indexAlong(x, axis, positions);
}

/// The slices that pick the `points`, each of `depth` coordinates, in their
/// order, if there are any.
static std::optional<std::vector<Index>> asBox(const Tensor &x, Integers points,
                                               int64_t depth) {
  for (auto [i, position] : llvm::enumerate(points))
    position = resolvePosition(position, x, static_cast<int64_t>(i % depth));
  int64_t count = std::ssize(points) / depth, period = 1;
  std::vector<Index> box(depth, Slice{});
  for (int64_t axis : llvm::reverse(llvm::seq(depth))) {
    // The coordinate moves on once in each period of the axes after it.
    auto coordinate = [&](int64_t point) {
      return points[point * depth + axis];
    };
    Integers cycle{coordinate(0)};
    for (int64_t point = period;
         point < count && coordinate(point) != cycle.front(); point += period)
      cycle.push_back(coordinate(point));
    std::optional<Slice> slice = asSlice(cycle);
    if (!slice || llvm::any_of(llvm::seq(count), [&](int64_t point) {
          return coordinate(point) != cycle[point / period % cycle.size()];
        }))
      return std::nullopt;
    if (slice->step != 1 || std::ssize(cycle) != x.shape()[axis])
      box[axis] = *slice;
    period *= std::ssize(cycle);
  }
  return period == count ? std::optional(box) : std::nullopt;
}

//===--- Gathers ---===//

static Results gather(const Node &node) {
  Tensor x = node.input(0);
  return takeAlong(x, getAxis(node, x, 0), node.input(1));
}

static Results gatherElements(const Node &node) {
  Tensor x = node.input(0);
  Tensor positions = withRank(node.input(1), x.rank(), x.rank());
  int64_t axis = getAxis(node, x, 0);
  for (int64_t other : llvm::seq(x.rank())) {
    if (other != axis)
      x = windowAlong(x, other, 0, positions.extent(other));
  }
  return takeAlongAxis(x, positions, axis);
}

/// An index for each coordinate of `points`, whose last axis holds them.
static std::vector<Index>
splitCoordinates(const Tensor &x, const Tensor &points, int64_t batchRank = 0) {
  int64_t depth = staticExtent(points, -1);
  if (batchRank < 0 || batchRank >= points.rank() || depth < 1 ||
      batchRank + depth > x.rank())
    refuse("cannot index a ", x.type(), " with a ", points.type(),
           batchRank == 0 ? "" : text(" and batch_dims = ", batchRank));
  std::vector<Index> indices;
  for (int64_t axis : llvm::seq(batchRank))
    indices.emplace_back(squeeze(positionsAlong(points, axis), -1));
  for (int64_t i : llvm::seq(depth))
    indices.emplace_back(points[{ellipsis, i}]);
  return indices;
}

static Results gatherND(const Node &node) {
  Tensor x = node.input(0);
  return x[splitCoordinates(x, node.input(1), node.getInt("batch_dims", 0))];
}

static Results reverseSequence(const Node &node) {
  Tensor x = withRank(node.input(0), 2);
  Integers axes = resolveAxes(
      {node.getInt("batch_axis", 1), node.getInt("time_axis", 0)}, 2);
  Tensor lengths =
      fitTo(placeAlong(node.input(1), axes[0], x.rank()), x.shape());
  x = fitTo(x, lengths.shape());
  Tensor times = positionsAlong(x, axes[1]);
  return takeAlongAxis(x, where(times < lengths, lengths - 1 - times, times),
                       axes[1]);
}

/// The row-major positions of the elements of an input that are not 0. They
/// decide a shape, so the input must be known.
static Tensor findNonZero(const Node &node, size_t position) {
  Array flags = node.array(position).astype(DType::Bool);
  Integers found;
  for (auto [i, flag] : llvm::enumerate(flags.values<bool>())) {
    if (flag)
      found.push_back(static_cast<int64_t>(i));
  }
  return constant(Array::of(found));
}

static Results nonZero(const Node &node) {
  Tensor found = findNonZero(node, 0);
  Tensors coordinates;
  Shape shape = node.input(0).shape();
  for (int64_t extent : llvm::reverse(shape)) {
    coordinates.insert(coordinates.begin(), found % extent);
    found = floorDivide(found, extent);
  }
  return coordinates.empty() ? zeros({0, found.extent(0)}, DType::I64)
                             : stack(coordinates);
}

static Results compress(const Node &node) {
  Tensor x = node.input(0);
  if (!node.hasAttribute("axis"))
    x = reshapeFreely(x, {-1});
  return takeAlong(x, getAxis(node, x, 0), findNonZero(node, 1));
}

//===--- Scatters ---===//

static Tensor update(const Node &node, const Tensor &x,
                     const std::vector<Index> &indices, const Tensor &values) {
  constexpr std::array kUpdates{&Selection::set, &Selection::add,
                                &Selection::multiply, &Selection::max,
                                &Selection::min};
  size_t kind = getChoice(node, "reduction",
                          {"none", "add", "mul", "max", "min", "mean"});
  if (kind < kUpdates.size())
    return (x.at(indices).*kUpdates[kind])(values);
  DType total = isFloat(x.dtype())      ? DType::F64
                : isUnsigned(x.dtype()) ? DType::U64
                                        : DType::I64;
  Tensor sums = astype(x, total).at(indices).add(astype(values, total));
  Tensor counts = onesLike(sums).at(indices).add(1);
  return astype(isFloat(total) ? sums / counts : floorDivide(sums, counts),
                x.dtype());
}

static Results scatterElements(const Node &node) {
  Tensor x = node.input(0);
  Tensor values = node.input(2);
  Tensor positions =
      fitTo(withRank(node.input(1), x.rank(), x.rank()), values.shape());
  int64_t axis = getAxis(node, x, 0);
  std::vector<Index> indices;
  for (int64_t other : llvm::seq(x.rank()))
    indices.emplace_back(other == axis ? positions
                                       : positionsAlong(positions, other));
  return update(node, x, indices, fitTo(values, positions.shape()));
}

static Results scatterND(const Node &node) {
  Tensor x = node.input(0), points = node.input(1), values = node.input(2);
  int64_t depth = staticExtent(points, -1);
  if (depth > 0 && depth <= x.rank() &&
      !llvm::is_contained(std::span(x.shape()).first(depth), dynamic)) {
    std::optional<Integers> known = knownPositions(points);
    if (auto box =
            known && !known->empty() ? asBox(x, *known, depth) : std::nullopt)
      return update(node, x, *box, reshapeFreely(values, extentsOf(x[*box])));
  }
  std::vector<Index> indices = splitCoordinates(x, points);
  return update(node, x, indices, fitTo(values, x[indices].shape()));
}

/// Writes into the cache of each sample from a position of its own.
static Results tensorScatter(const Node &node) {
  Tensor cache = withRank(node.input(0), 2);
  int64_t axis = getAxis(node, cache, -2);
  if (axis == 0)
    refuse("axis 0 is the batch, and cannot be written along");
  Tensor rows = moveAxis(node.input(1), axis, 1);
  Tensor times = arange(rows.extent(1), DType::I64);
  if (node.hasInput(2))
    times = times + placeAlong(node.input(2), 0, 2);
  if (getChoice(node, "mode", {"linear", "circular"}) == 1)
    times = times % cache.extent(axis);
  Tensor samples = placeAlong(arange(cache.extent(0), DType::I64), 0, 2);
  return moveAxis(moveAxis(cache, axis, 1).at({samples, times}).set(rows), 1,
                  axis);
}

Rules indexingRules() {
  return {
      {"Compress", compress},
      {"Gather", gather},
      {"GatherElements", gatherElements},
      {"GatherND", gatherND},
      {"NonZero", nonZero},
      {"ReverseSequence", reverseSequence},
      {"Scatter", scatterElements},
      {"ScatterElements", scatterElements},
      {"ScatterND", scatterND},
      {"TensorScatter", tensorScatter},
  };
}

} // namespace hop::onnx::ops
