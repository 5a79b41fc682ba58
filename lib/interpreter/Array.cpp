//===- Array.cpp - The interpreter's values, and what ops do --------------===//

#include "lib/interpreter/Array.h"
#include "llvm/Support/MathExtras.h"

#include <Eigen/Core>

#include <cstring>
#include <stdexcept>

namespace mlir::hop::interpreter {

static int64_t countElements(Ints shape) {
  if (llvm::is_contained(shape, 0))
    return 0;
  int64_t count = 1;
  for (int64_t extent : shape) {
    if (llvm::MulOverflow(count, extent, count))
      throw std::length_error("too many elements");
  }
  return count;
}

Array::Array(ScalarType type, Ints shape, Scalar fill)
    : type(type), shape(shape), elements(std::make_shared<std::vector<Scalar>>(
                                    countElements(shape), fill)) {}

llvm::MutableArrayRef<Scalar> Array::write() {
  if (elements.use_count() > 1)
    elements = std::make_shared<std::vector<Scalar>>(*elements);
  return *elements;
}

Array Array::reshaped(Ints newShape) const {
  Array result = *this;
  result.shape.assign(newShape);
  return result;
}

Array Array::load(ScalarType type, Ints shape, const void *data) {
  Array array(type, shape);
  const auto *bytes = static_cast<const char *>(data);
  for (auto [i, element] : llvm::enumerate(array.write())) {
    if (type == ScalarType::I1) {
      element = wrap(bytes[i] != 0, type);
    } else if (bitWidthOf(type) == 32) {
      int32_t narrow = 0;
      std::memcpy(&narrow, bytes + 4 * i, 4);
      element = narrow;
    } else {
      std::memcpy(&element, bytes + 8 * i, 8);
    }
  }
  return array;
}

void Array::store(void *data) const {
  auto *bytes = static_cast<char *>(data);
  for (auto [i, element] : llvm::enumerate(*elements)) {
    if (type == ScalarType::I1) {
      bytes[i] = element != 0 ? 1 : 0;
    } else if (bitWidthOf(type) == 32) {
      auto narrow = static_cast<int32_t>(element);
      std::memcpy(bytes + 4 * i, &narrow, 4);
    } else {
      std::memcpy(bytes + 8 * i, &element, 8);
    }
  }
}

Array map(const std::function<Scalar(const Scalar *)> &function,
          llvm::ArrayRef<Array> operands, ScalarType type, Ints shape) {
  Array result(type, shape);
  llvm::SmallVector<Scalar, 3> values(operands.size());
  for (auto [i, element] : llvm::enumerate(result.write())) {
    for (auto [value, operand] : llvm::zip(values, operands))
      value = operand.read()[operand.getShape().empty() ? 0 : i];
    element = function(values.data());
  }
  return result;
}

Array iota(ScalarType type, int64_t extent) {
  Array result(type, {extent});
  for (auto [i, element] : llvm::enumerate(result.write()))
    element = isFloatType(type) ? roundTo(i, type) : wrap(i, type);
  return result;
}

//===----------------------------------------------------------------------===//
// Moving elements
//===----------------------------------------------------------------------===//

namespace {

/// Where the points of some shape lie among an array's elements. It wraps
/// around, since a step may be huge in a dimension that never takes it.
struct View {
  uint64_t offset = 0;
  llvm::SmallVector<uint64_t, 4> strides;

  /// The whole of `array`, or the box that readBox describes.
  explicit View(const Array &array, Ints offsets = {}, Ints steps = {})
      : strides(array.getShape().size()) {
    uint64_t stride = 1;
    for (size_t dim = strides.size(); dim-- > 0;) {
      offset += dim < offsets.size() ? offsets[dim] * stride : 0;
      strides[dim] = dim < steps.size() ? steps[dim] * stride : stride;
      stride *= array.getShape()[dim];
    }
  }

  /// Visits the position of each point of `shape`, in row-major order.
  template <typename Visitor>
  void forEach(Ints shape, Visitor visit) const {
    Shape point(shape.size(), 0);
    uint64_t position = offset;
    for (int64_t left = countElements(shape); left > 0; --left) {
      visit(position);
      for (size_t dim = shape.size(); dim-- > 0;) {
        position += strides[dim];
        if (++point[dim] < shape[dim])
          break;
        position -= strides[dim] * shape[dim];
        point[dim] = 0;
      }
    }
  }
};

} // namespace

static Array readView(const Array &input, const View &view, Ints shape) {
  Array result(input.getType(), shape);
  Scalar *next = result.write().data();
  view.forEach(shape, [&](uint64_t from) { *next++ = input.read()[from]; });
  return result;
}

Array broadcast(const Array &input, Ints shape, Ints dims) {
  View whole(input), view(input);
  view.strides.assign(shape.size(), 0);
  for (auto [from, to] : llvm::enumerate(dims))
    view.strides[to] = whole.strides[from];
  return readView(input, view, shape);
}

Array transpose(const Array &input, Ints dims) {
  View whole(input), view(input);
  Shape shape;
  for (auto [to, from] : llvm::enumerate(dims)) {
    view.strides[to] = whole.strides[from];
    shape.push_back(input.getShape()[from]);
  }
  return readView(input, view, shape);
}

Array flip(const Array &input, Ints dims) {
  Ints shape = input.getShape();
  Shape offsets(shape.size(), 0), steps(shape.size(), 1);
  for (int64_t dim : dims) {
    offsets[dim] = shape[dim] - 1;
    steps[dim] = -1;
  }
  return readBox(input, shape, offsets, steps);
}

Array readBox(const Array &input, Ints shape, Ints offsets, Ints steps) {
  return readView(input, View(input, offsets, steps), shape);
}

void writeBox(Array &target, const Array &box, Ints offsets, Ints steps) {
  llvm::MutableArrayRef<Scalar> elements = target.write();
  const Scalar *next = box.read().data();
  View(target, offsets, steps).forEach(box.getShape(), [&](uint64_t to) {
    elements[to] = *next++;
  });
}

Array concatenate(llvm::ArrayRef<Array> pieces, int64_t dim) {
  Shape shape(pieces.front().getShape()), offsets(shape.size(), 0);
  for (const Array &piece : pieces.drop_front())
    shape[dim] += piece.getShape()[dim];
  Array result(pieces.front().getType(), shape);
  for (const Array &piece : pieces) {
    writeBox(result, piece, offsets);
    offsets[dim] += piece.getShape()[dim];
  }
  return result;
}

namespace {

/// Sees a table as [batch, row, element], and its indices as [batch, pick].
struct Rows {
  int64_t count, size, picksPerBatch;

  Rows(const Array &table, const Array &indices, int64_t batchDims)
      : count(table.getShape()[batchDims]),
        size(countElements(table.getShape().drop_front(batchDims + 1))),
        picksPerBatch(countElements(indices.getShape().drop_front(batchDims))) {
  }

  /// Where `row` begins, in the batch that index number `pick` belongs to.
  int64_t locate(int64_t pick, int64_t row) const {
    return (pick / picksPerBatch * count + row) * size;
  }
};

} // namespace

Array gather(const Array &input, const Array &indices, Ints shape,
             int64_t batchDims) {
  Array result(input.getType(), shape);
  Rows rows(input, indices, batchDims);
  if (rows.count == 0)
    return result;
  Scalar *next = result.write().data();
  for (auto [pick, index] : llvm::enumerate(indices.read())) {
    int64_t row = std::clamp<int64_t>(index, 0, rows.count - 1);
    next =
        llvm::copy(input.read().slice(rows.locate(pick, row), rows.size), next);
  }
  return result;
}

static Scalar add(Scalar a, Scalar b, ScalarType type) {
  if (isFloatType(type))
    return roundTo(toDouble(a, type) + toDouble(b, type), type);
  return wrap(toUnsigned(a, type) + toUnsigned(b, type), type);
}

void scatterAdd(Array &target, const Array &indices, const Array &updates,
                int64_t batchDims) {
  Rows rows(target, indices, batchDims);
  for (auto [pick, row] : llvm::enumerate(indices.read())) {
    if (row < 0 || row >= rows.count)
      continue;
    for (auto [sum, term] :
         llvm::zip(target.write().slice(rows.locate(pick, row), rows.size),
                   updates.read().slice(pick * rows.size, rows.size)))
      sum = add(sum, term, target.getType());
  }
}

//===----------------------------------------------------------------------===//
// Sums and products
//===----------------------------------------------------------------------===//

template <typename Number>
using Matrix =
    Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Floats widen to double, and integers to uint64_t, whose overflow wraps.
template <typename Number>
static Matrix<Number> widen(const Array &array, int64_t rows, int64_t columns) {
  Matrix<Number> matrix(rows, columns);
  llvm::transform(array.read(), matrix.data(), [&](Scalar element) -> Number {
    if constexpr (std::is_floating_point_v<Number>)
      return toDouble(element, array.getType());
    else
      return element;
  });
  return matrix;
}

static Scalar narrow(double value, ScalarType type) {
  return roundTo(value, type);
}
static Scalar narrow(uint64_t value, ScalarType type) {
  return wrap(value, type);
}

static double largest(const Eigen::ArrayXd &terms) {
  return terms.size() == 0 ? -INFINITY : terms.maxCoeff<Eigen::PropagateNaN>();
}

static double reduceFloats(Reduction kind, const Eigen::ArrayXd &terms) {
  if (kind == Reduction::Sum)
    return terms.sum();
  if (kind == Reduction::Prod)
    return terms.prod();
  if (kind == Reduction::Min)
    return -largest(-terms);
  double peak = largest(terms);
  if (kind == Reduction::Max || !std::isfinite(peak))
    return peak;
  auto scaled = [&](double term) { return std::exp(term - peak); };
  return peak + std::log(terms.unaryExpr(scaled).sum());
}

static Scalar reduceIntegers(Reduction kind, llvm::ArrayRef<Scalar> terms,
                             ScalarType type) {
  // As a signed number `true` is below `false`, but *any* is the maximum.
  bool isMax = (kind == Reduction::Max) != (type == ScalarType::I1);
  Scalar extreme =
      isMax ? llvm::minIntN(bitWidthOf(type)) : llvm::maxIntN(bitWidthOf(type));
  uint64_t sum = 0, product = 1;
  for (Scalar term : terms) {
    extreme = isMax ? std::max(extreme, term) : std::min(extreme, term);
    sum += term;
    product *= term;
  }
  if (kind == Reduction::Max || kind == Reduction::Min)
    return extreme;
  return wrap(kind == Reduction::Sum ? sum : product, type);
}

Array reduce(Reduction kind, const Array &input, Ints dims) {
  Shape order, kept, reduced;
  for (auto [dim, extent] : llvm::enumerate(input.getShape())) {
    bool isReduced = llvm::is_contained(dims, static_cast<int64_t>(dim));
    (isReduced ? reduced : kept).push_back(extent);
    if (!isReduced)
      order.push_back(dim);
  }
  llvm::append_range(order, dims);
  Array rows = transpose(input, order);

  ScalarType type = input.getType();
  int64_t count = countElements(reduced);
  Array result(type, kept);
  Eigen::ArrayXd floats(count);
  for (auto [i, element] : llvm::enumerate(result.write())) {
    llvm::ArrayRef<Scalar> terms = rows.read().slice(i * count, count);
    if (!isFloatType(type)) {
      element = reduceIntegers(kind, terms, type);
      continue;
    }
    llvm::transform(terms, floats.data(),
                    [&](Scalar term) { return toDouble(term, type); });
    element = roundTo(reduceFloats(kind, floats), type);
  }
  return result;
}

template <typename Number>
static Array multiply(const Array &lhs, const Array &rhs) {
  Shape shape(lhs.getShape());
  int64_t batches = countElements(Ints(shape).drop_back(2));
  int64_t m = shape[shape.size() - 2], k = shape.back();
  int64_t n = shape.back() = rhs.getShape().back();
  Array result(lhs.getType(), shape);
  if (result.read().empty())
    return result;

  Matrix<Number> a = widen<Number>(lhs, batches * m, k);
  Matrix<Number> b = widen<Number>(rhs, batches * k, n);
  Scalar *next = result.write().data();
  for (int64_t batch = 0; batch < batches; ++batch) {
    // Eigen would offset the null pointer of an operand with no elements.
    Matrix<Number> product = Matrix<Number>::Zero(m, n);
    if (k != 0)
      product =
          a.middleRows(batch * m, m).lazyProduct(b.middleRows(batch * k, k));
    for (Number element : llvm::ArrayRef(product.data(), product.size()))
      *next++ = narrow(element, lhs.getType());
  }
  return result;
}

Array matmul(const Array &lhs, const Array &rhs) {
  return isFloatType(lhs.getType()) ? multiply<double>(lhs, rhs)
                                    : multiply<uint64_t>(lhs, rhs);
}

} // namespace mlir::hop::interpreter
