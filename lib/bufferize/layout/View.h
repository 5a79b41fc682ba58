//===- View.h - Where the elements of a tensor are --------------*- C++ -*-===//

#ifndef HOP_LIB_BUFFERIZE_LAYOUT_VIEW_H
#define HOP_LIB_BUFFERIZE_LAYOUT_VIEW_H

#include "dialects/hop/TensorBuilder.h"
#include "lib/bufferize/layout/IndexArithmetic.h"
#include "lib/bufferize/layout/Storage.h"

namespace mlir::hop {

/// Element `i` is at `offset + sum(i * strides)` in the memory of `base`.
struct Layout {
  OpFoldResult offset;
  MixedShape sizes, strides;

  bool operator==(const Layout &) const = default;
};

struct View {
  /// A memref, of which only the address of its memory matters.
  Value base;
  Layout layout;
  /// One storage or, if the view is picked, each that it may lie in.
  SmallVector<Storage *, 1> storages;
  /// The elements are never read, so copying them can be skipped.
  bool isUndefined = false;
  /// A branch chose the address at run time. Such a view is never written.
  bool isPicked = false;

  explicit operator bool() const { return base != nullptr; }
  bool overlaps(const View &other) const;
  /// Whether both are the same elements of the same memory.
  bool isSameAs(const View &other) const;
  /// Whether no two elements share an address, so that it can be written.
  bool isInjective() const;
};

/// Computes the layouts of views.
class LayoutAlgebra {
public:
  explicit LayoutAlgebra(IndexArithmetic &indices) : indices(indices) {}

  Layout dense(ArrayRef<OpFoldResult> sizes);
  bool isDense(const Layout &layout);

  Layout broadcast(const Layout &input, ArrayRef<OpFoldResult> sizes,
                   ArrayRef<int64_t> dims);
  Layout transpose(Layout input, ArrayRef<int64_t> dims);
  Layout flip(Layout input, ArrayRef<int64_t> dims);
  /// `size` elements of one dimension, from `start`, every `step`.
  Layout narrow(Layout input, int64_t dim, OpFoldResult start,
                OpFoldResult size, int64_t step = 1);
  /// What `hop.windows` shows. Its elements may share addresses.
  Layout windows(const Layout &input, ArrayRef<OpFoldResult> sizes,
                 ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations);
  /// Gives nothing if the elements would have to move.
  std::optional<Layout> reshape(const Layout &input,
                                ArrayRef<OpFoldResult> sizes);

private:
  IndexArithmetic &indices;
};

/// The strided type of a buffer with `layout`.
MemRefType getBufferType(const Layout &layout, Type elementType);

} // namespace mlir::hop

#endif // HOP_LIB_BUFFERIZE_LAYOUT_VIEW_H
