//===- View.cpp - Where the elements of a tensor are ----------------------===//

#include "lib/bufferize/layout/View.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::hop {

/// The stride of a dimension of one element is never used.
static bool haveSameStrides(const Layout &lhs, const Layout &rhs) {
  return lhs.sizes == rhs.sizes &&
         llvm::all_of(llvm::seq(lhs.sizes.size()), [&](size_t dim) {
           return isOneInteger(lhs.sizes[dim]) ||
                  lhs.strides[dim] == rhs.strides[dim];
         });
}

bool View::overlaps(const View &other) const {
  return llvm::any_of(storages, [&](Storage *mine) {
    return llvm::any_of(other.storages, [&](Storage *theirs) {
      return mine->overlaps(*theirs);
    });
  });
}

bool View::isSameAs(const View &other) const {
  bool isOneBuffer =
      base == other.base || (!isPicked && !other.isPicked && overlaps(other));
  return isOneBuffer && layout.offset == other.layout.offset &&
         haveSameStrides(layout, other.layout);
}

bool View::isInjective() const {
  return llvm::all_of(llvm::seq(layout.sizes.size()), [&](size_t dim) {
    return isOneInteger(layout.sizes[dim]) ||
           !isZeroInteger(layout.strides[dim]);
  });
}

Layout LayoutAlgebra::dense(ArrayRef<OpFoldResult> sizes) {
  Layout layout{indices.constant(0), MixedShape(sizes), MixedShape(sizes)};
  OpFoldResult stride = indices.constant(1);
  for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
    layout.strides[dim] = stride;
    if (dim > 0)
      stride = indices.mul(stride, sizes[dim]);
  }
  return layout;
}

bool LayoutAlgebra::isDense(const Layout &layout) {
  return haveSameStrides(layout, dense(layout.sizes));
}

Layout LayoutAlgebra::broadcast(const Layout &input,
                                ArrayRef<OpFoldResult> sizes,
                                ArrayRef<int64_t> dims) {
  Layout layout{input.offset, MixedShape(sizes),
                MixedShape(sizes.size(), indices.constant(0))};
  for (auto [dim, stride] : llvm::zip(dims, input.strides))
    layout.strides[dim] = stride;
  return layout;
}

Layout LayoutAlgebra::transpose(Layout input, ArrayRef<int64_t> dims) {
  applyPermutationToVector(input.sizes, dims);
  applyPermutationToVector(input.strides, dims);
  return input;
}

Layout LayoutAlgebra::flip(Layout input, ArrayRef<int64_t> dims) {
  for (int64_t dim : dims) {
    OpFoldResult size = input.sizes[dim];
    input = narrow(input, dim, indices.add(size, indices.constant(-1)), size,
                   /*step=*/-1);
  }
  return input;
}

Layout LayoutAlgebra::narrow(Layout input, int64_t dim, OpFoldResult start,
                             OpFoldResult size, int64_t step) {
  OpFoldResult &stride = input.strides[dim];
  // An empty window may start past the end, which in a flip is below offset 0.
  if (!isZeroInteger(size))
    input.offset = indices.add(input.offset, indices.mul(start, stride));
  input.sizes[dim] = size;
  if (!isOneInteger(size))
    stride = indices.mul(stride, indices.constant(step));
  return input;
}

Layout LayoutAlgebra::windows(const Layout &input, ArrayRef<OpFoldResult> sizes,
                              ArrayRef<int64_t> strides,
                              ArrayRef<int64_t> dilations) {
  Layout layout{input.offset, MixedShape(sizes), input.strides};
  llvm::append_range(layout.strides,
                     ArrayRef(input.strides).take_back(strides.size()));
  size_t first = input.strides.size() - strides.size();
  for (auto [dim, step] :
       llvm::zip(llvm::seq(first, sizes.size()),
                 llvm::concat<const int64_t>(strides, dilations)))
    layout = narrow(layout, static_cast<int64_t>(dim), indices.constant(0),
                    sizes[dim], step);
  return layout;
}

std::optional<Layout> LayoutAlgebra::reshape(const Layout &input,
                                             ArrayRef<OpFoldResult> sizes) {
  Layout layout = dense(sizes);
  layout.offset = input.offset;
  if (isDense(input) || llvm::any_of(sizes, isZeroInteger))
    return layout;

  // From the innermost dimension outwards, use up a run of evenly spaced
  // elements, and extend it with the next input dimension when it is too short.
  SmallVector<size_t> remaining =
      llvm::filter_to_vector(llvm::seq(input.sizes.size()), [&](size_t dim) {
        return !isOneInteger(input.sizes[dim]);
      });
  int64_t run = 1;
  OpFoldResult stride = indices.constant(1);
  for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
    if (isOneInteger(sizes[dim]))
      continue;
    if (run == 1)
      stride = input.strides[remaining.back()];
    layout.strides[dim] = stride;
    // A `?` is kept whole, though its value may have turned out to be known.
    if (run == 1 && input.sizes[remaining.back()] == sizes[dim]) {
      remaining.pop_back();
      continue;
    }
    std::optional<int64_t> size = getConstantIntValue(sizes[dim]);
    while (size && run % *size != 0) {
      size_t next = remaining.pop_back_val();
      std::optional<int64_t> extent = getConstantIntValue(input.sizes[next]);
      if (!extent ||
          input.strides[next] != indices.mul(stride, indices.constant(run)))
        return std::nullopt;
      run *= *extent;
    }
    if (!size)
      return std::nullopt;
    run /= *size;
    stride = indices.mul(stride, sizes[dim]);
  }
  return layout;
}

MemRefType getBufferType(const Layout &layout, Type elementType) {
  SmallVector<int64_t> shape = decomposeMixedValues(layout.sizes).first;
  auto strided = StridedLayoutAttr::get(
      elementType.getContext(), decomposeMixedValues(layout.offset).first[0],
      decomposeMixedValues(layout.strides).first);
  return MemRefType::get(shape, elementType, strided);
}

} // namespace mlir::hop
