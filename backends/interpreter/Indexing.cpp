//===- Indexing.cpp - The ops that move elements --------------------------===//

#include "backends/interpreter/ArrayOps.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace mlir::hop::interpreter {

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

Array windows(const Array &input, Ints shape, Ints strides, Ints dilations) {
  View view(input);
  size_t first = view.strides.size() - strides.size();
  for (size_t i : llvm::seq(strides.size())) {
    uint64_t stride = view.strides[first + i];
    view.strides[first + i] = stride * strides[i];
    view.strides.push_back(stride * dilations[i]);
  }
  return readView(input, view, shape);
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

static Scalar add(Scalar a, Scalar b, DType type) {
  if (isFloat(type))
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

} // namespace mlir::hop::interpreter
