//===- Pooling.cpp - Reductions of windows, and transposed convolution ----===//

#include "api/ops/Along.h"
#include "api/ops/Convolutions.h"
#include "hop/windows.h"

namespace hop {

using namespace tracer;
using Combine = llvm::function_ref<Tensor(const Tensor &, const Tensor &)>;

static void checkPositive(llvm::ArrayRef<int64_t> amounts,
                          std::string_view option) {
  for (int64_t amount : amounts) {
    if (amount < 1 || amount > INT32_MAX)
      fail("expected a positive ", option, ", but got ", amount);
  }
}

/// Every `step`-th element along `dim`, without `front` and `back` at the ends.
static Tensor trim(const Tensor &x, int64_t dim, int64_t front, int64_t back,
                   int64_t step = 1) {
  auto stop = back == 0 ? std::nullopt : std::optional(-back);
  return indexAlong(x, dim, Slice{front, stop, step});
}

/// Reduces windows along one axis. A long window is made of windows of two
/// taps, so the text and the work grow only with the logarithm of its length.
static Tensor slide(const Tensor &x, int64_t dim, int64_t taps, int64_t stride,
                    int64_t dilation, Combine combine) {
  constexpr int64_t kFewTaps = 8;
  auto tap = [&](int64_t number) {
    return trim(x, dim, number * dilation, (taps - 1 - number) * dilation,
                stride);
  };
  if (taps <= kFewTaps) {
    Tensor total = tap(0);
    for (int64_t number : llvm::seq<int64_t>(1, taps))
      total = combine(total, tap(number));
    return total;
  }
  int64_t odd = taps % 2;
  Tensor pairs =
      slide(trim(x, dim, 0, odd * dilation), dim, 2, 1, dilation, combine);
  Tensor total = slide(pairs, dim, taps / 2, stride, 2 * dilation, combine);
  return odd != 0 ? combine(total, tap(taps - 1)) : total;
}

static Tensor slideAll(const Tensor &x, const Operand &identity,
                       Combine combine, const Shape &window,
                       const WindowOptions &options) {
  size_t count = window.size();
  int64_t first = x.rank() - std::ssize(window);
  if (first < 0)
    fail("the window ", listed(window), " has more axes than a ", x.type());
  Shape stride = options.stride.empty()
                     ? window
                     : forEachAxis(options.stride, count, "stride");
  Shape dilation = forEachAxis(options.dilation, count, "dilation");
  checkPositive(window, "window");
  checkPositive(stride, "stride");
  checkPositive(dilation, "dilation");
  std::vector<Padding> widths = forEachAxis(options.padding, count, "padding");
  widths.insert(widths.begin(), first, Padding{});
  Tensor totals = pad(x, widths, identity);
  // With the last axis first, elements are combined in row-major order.
  for (int64_t i : llvm::reverse(llvm::seq(std::ssize(window))))
    totals =
        slide(totals, first + i, window[i], stride[i], dilation[i], combine);
  return totals;
}

Tensor reduceWindow(
    const Operand &x, const Operand &identity,
    const std::function<Tensor(const Tensor &, const Tensor &)> &combine,
    const Shape &window, const WindowOptions &options) {
  OpScope op("reduceWindow", x);
  auto combineChecked = [&](const Tensor &first, const Tensor &then) {
    Tensor total = adaptWeak(op.callBody(combine, first, then), first.dtype());
    if (total.type() != first.type())
      fail("expected the reduction of two ", first.type(),
           " to have that type, but got ", total.type());
    return total;
  };
  return slideAll(asTensor(x), identity, combineChecked, window, options);
}

Tensor maxPool(const Operand &x, const Shape &window,
               const WindowOptions &options) {
  OpScope op("maxPool", x);
  Tensor input = asReal(x);
  auto keepLarger = [](const Tensor &first, const Tensor &then) {
    return where((first >= then) | isnan(first), first, then);
  };
  return slideAll(input, identityOf(max, input), keepLarger, window, options);
}

Tensor avgPool(const Operand &x, const Shape &window,
               const WindowOptions &options, bool countPadding) {
  OpScope op("avgPool", x);
  auto addUp = [&](const Tensor &terms) {
    auto add = [](const Tensor &lhs, const Tensor &rhs) { return lhs + rhs; };
    return slideAll(terms, 0, add, window, options);
  };
  Tensor input = asTensor(x), totals = addUp(asWide(asInexact(x)));
  Extents spatial = extentsOf(input);
  spatial.erase(spatial.begin(), spatial.end() - std::ssize(window));
  double taps = 1;
  for (int64_t extent : window)
    taps *= static_cast<double>(extent);
  Tensor means =
      totals / (countPadding ? asTensor(taps) : addUp(ones(spatial)));
  return isFloat(input.dtype()) ? convert(means, precisionOf(input)) : means;
}

/// Splits axis `dim` of `x` in two, of which the second has the extent `inner`.
static Tensor splitAxis(const Tensor &x, int64_t dim, int64_t inner) {
  Shape shape = x.shape();
  shape[dim] /= inner;
  shape.insert(shape.begin() + dim + 1, inner);
  return reshape(x, shape);
}

/// Moves the factor `count` from the end of axis `from` to the end of axis
/// `to`.
static Tensor moveFactor(const Tensor &x, int64_t count, int64_t from,
                         int64_t to) {
  if (count == 1)
    return x;
  Shape shape = x.shape();
  shape[from] /= count;
  shape[to] *= count;
  return reshape(moveAxis(splitAxis(x, from, count), from + 1, to + 1), shape);
}

/// Convolves the input, with its elements a stride apart, with the mirrored
/// kernel. The places of the result that are a stride apart meet the same taps,
/// so where it can, it makes each such *phase* an output channel, and needs no
/// zeros between the elements.
Tensor tracer::convolveTransposed(const Tensor &x, const Tensor &kernel,
                                  int64_t numSpatial,
                                  const ConvOptions &options,
                                  const Shape &outputPadding) {
  OpScope op("convolveTransposed", x);
  Shape shape = kernel.shape();
  if (x.rank() != numSpatial + 2 || kernel.rank() != numSpatial + 2)
    fail("expected an input and a kernel of rank ", numSpatial + 2,
         ", but got ", x.type(), " and ", kernel.type());
  if (llvm::is_contained(shape, dynamic) || shape[0] != x.shape()[1])
    fail("expected a static kernel with a row for each channel of a ", x.type(),
         ", but got ", kernel.type());
  if (options.groups < 1 || shape[0] % options.groups != 0)
    fail("cannot share the ", shape[0], " channels of a ", x.type(), " among ",
         options.groups, " groups");
  Shape dilation = forEachAxis(options.dilation, numSpatial, "dilation");
  Shape added = forEachAxis(outputPadding, numSpatial, "outputPadding");
  std::vector<Padding> cuts =
      forEachAxis(options.padding, numSpatial, "padding");
  Shape stride = forEachAxis(options.stride, numSpatial, "stride");
  checkPositive(stride, "stride");
  checkPositive(dilation, "dilation");

  Tensor weights = kernel;
  Shape phases(numSpatial, 1);
  std::vector<Padding> widths(2);
  for (int64_t i : llvm::seq(numSpatial)) {
    int64_t dim = i + 2, taps = shape[dim];
    if (std::min({cuts[i].before, cuts[i].after, added[i]}) < 0)
      fail("a padding cannot be negative");
    checkShape({std::max({cuts[i].before, cuts[i].after, added[i]})});
    checkShape({taps, dilation[i]});
    if (dilation[i] == 1 && x.shape()[dim] > 0)
      std::swap(phases[i], stride[i]);
    int64_t filler = llvm::divideCeilSigned(taps, phases[i]) * phases[i] - taps;
    weights = pad(weights, widthsAlong(weights, dim, {0, filler}));
    weights = flip(moveFactor(weights, phases[i], dim, 1), dim);

    // What can be left out before the convolution is never computed.
    int64_t reach = (weights.shape()[dim] - 1) * dilation[i];
    cuts[i].after += filler - added[i];
    auto skip = [&](int64_t &cut) {
      int64_t skipped =
          std::min(llvm::divideFloorSigned(cut, phases[i]), reach);
      cut -= skipped * phases[i];
      return reach - skipped;
    };
    widths.push_back({skip(cuts[i].before), skip(cuts[i].after)});
  }

  // Within each group, the channels and the outputs change places.
  shape = weights.shape();
  shape[0] /= options.groups;
  Shape grouped = shape;
  grouped.insert(grouped.begin(), options.groups);
  std::swap(shape[0], shape[1]);
  shape[0] *= options.groups;
  weights = reshape(moveAxis(reshape(weights, grouped), 1, 2), shape);
  Tensor y = convolve(pad(dilate(x, stride), widths), weights, numSpatial,
                      {.dilation = dilation, .groups = options.groups});
  for (int64_t i : llvm::reverse(llvm::seq(numSpatial))) {
    y = trim(moveFactor(y, phases[i], 1, i + 2), i + 2, cuts[i].before,
             cuts[i].after);
    if (y.shape()[i + 2] == 0)
      fail("the padding leaves nothing of the result along axis ", i + 2);
  }
  return y;
}

Tensor convTranspose1d(const Operand &x, const Operand &kernel,
                       const ConvOptions &options, const Shape &outputPadding) {
  OpScope op("convTranspose1d", x);
  return convolveTransposed(asTensor(x), asTensor(kernel), 1, options,
                            outputPadding);
}

Tensor convTranspose2d(const Operand &x, const Operand &kernel,
                       const ConvOptions &options, const Shape &outputPadding) {
  OpScope op("convTranspose2d", x);
  return convolveTransposed(asTensor(x), asTensor(kernel), 2, options,
                            outputPadding);
}

} // namespace hop
