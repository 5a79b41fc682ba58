//===- Along.h - What ops that work along one axis share --------*- C++ -*-===//

#ifndef HOP_API_OPS_ALONG_H
#define HOP_API_OPS_ALONG_H

#include "api/tracer/Promotion.h"
#include "api/tracer/Shapes.h"
#include "hop/control_flow.h"
#include "hop/indexing.h"
#include "hop/ops.h"

namespace hop::tracer {

/// `x[..., index]`, with `index` on the axis `dim`, which is not negative.
inline Tensor indexAlong(const Tensor &x, int64_t dim, const Index &index) {
  std::vector<Index> indices(dim, Slice{});
  indices.push_back(index);
  return x[indices];
}

/// `rows[positions]`, with less work: a negative position reads the first row.
inline Tensor readRows(const Tensor &rows, const Tensor &positions) {
  return wrap(builder().gather(valueOf(rows), valueOf(positions)),
              rows.isWeak());
}

/// Widths that pad `x` along `dim` alone.
inline std::vector<Padding> widthsAlong(const Tensor &x, int64_t dim,
                                        Padding width) {
  std::vector<Padding> widths(x.rank());
  widths[resolveAxis(dim, x)] = width;
  return widths;
}

/// Repeats a lone entry for each of `count` spatial axes.
template <typename T>
std::vector<T> forEachAxis(const std::vector<T> &given, size_t count,
                           std::string_view option) {
  if (given.size() != 1 && given.size() != count)
    fail("expected ", option, " to have one entry, or one for each of ", count,
         " spatial axes, but got ", given.size());
  return given.size() == 1 ? std::vector<T>(count, given.front()) : given;
}

/// Gives the last `count` axes of `x` the shape `shape`.
inline Tensor reshapeLast(const Tensor &x, int64_t count, const Shape &shape) {
  Shape whole(x.shape().begin(), x.shape().end() - count);
  llvm::append_range(whole, shape);
  return reshape(x, whole);
}

/// What `reduce`, such as `max`, makes of no elements like those of `x`.
inline Tensor identityOf(Tensor (*reduce)(const Operand &, const Axes &, bool),
                         const Tensor &x) {
  return convert(reduce(zeros({0}, x.dtype()), {}, false), precisionOf(x));
}

} // namespace hop::tracer

#endif // HOP_API_OPS_ALONG_H
