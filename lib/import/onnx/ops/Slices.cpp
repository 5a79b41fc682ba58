//===- Slices.cpp - Slice, whose bounds may be `?` or may move ------------===//

#include "lib/import/onnx/ops/Offsets.h"

namespace hop::onnx::ops {

/// Where a bound falls on an axis that is walked forward.
static Size placeBound(const Size &bound, const Size &extent) {
  Size fromEnd = (bound + extent).atLeast(0), fromStart = bound.atMost(extent);
  if (std::optional<int64_t> number = bound.constant())
    return *number < 0 ? fromEnd : *number == 0 ? bound : fromStart;
  return Size(where(bound.tensor() < 0, fromEnd.tensor(), fromStart.tensor()));
}

/// Exporters say "to the end" with the largest integer of either width.
/// onnxruntime takes it so even for a step that is negative.
static bool isOpenEnd(const Size &stop) {
  return stop.is(INT64_MAX) || stop.is(INT32_MAX);
}

static Tensor sliceAlong(const Tensor &x, int64_t axis, const Size &start,
                         const Size &stop, int64_t step) {
  Size extent = x.extent(axis);
  // Position p is position -1 - p of the flipped axis. Unlike Python, ONNX
  // moves a start that lies before the first element onto it.
  if (step < 0)
    return sliceAlong(
        flip(x, axis), axis, Size(-1) - start.atLeast(Size(0) - extent),
        isOpenEnd(stop) ? stop : Size(-1) - stop, -std::max(step, -INT64_MAX));
  // PyTorch ends a flip at -INT64_MAX.
  bool isOpen = isOpenEnd(stop) || stop.is(INT64_MAX - 1);
  if (start.constant() && stop.constant())
    return indexAlong(
        x, axis,
        Slice{start.constant(),
              isOpen && !extent.constant() ? std::nullopt : stop.constant(),
              step});
  Size first = placeBound(start, extent);
  Size last = isOpen ? extent : placeBound(stop, extent);
  return indexAlong(windowAlong(x, axis, first, (last - first).atLeast(0)),
                    axis, Slice{.step = step});
}

/// How far a window sticks out of the axis on the worst trip of the Loops
/// around `node`. Gives nothing if more than their counters moves it.
static std::optional<Size> findOverhang(const Node &node, const Tensor &start,
                                        const Size &length,
                                        const Size &extent) {
  auto range = Offset::of(start).findRange(node);
  if (!range)
    return std::nullopt;
  auto [first, last] = *range;
  return (last + length - extent).atLeast(Size(0) - first).atLeast(0);
}

/// A slice from `start`, which data decides, to `length` elements further.
static Tensor sliceMoving(const Node &node, const Tensor &x, int64_t axis,
                          const Tensor &start, const Size &length) {
  std::optional<Size> overhang =
      findOverhang(node, start, length, x.extent(axis));
  if (overhang && overhang->constant().value_or(0) == 0) {
    Tensor window = windowAlong(x, axis, Size(start), length.atLeast(0));
    if (overhang->is(0))
      return window;
    // This makes each call check that there is no overhang.
    Tensor fits =
        fixExtent(ones({(*overhang + 1).extent()}, DType::Bool), 0, 1);
    return where(fits[0], window, zerosLike(window));
  }
  // An end of the axis may cut the window short, so its length is measured.
  Size first = placeBound(Size(start), x.extent(axis));
  Size last = placeBound(Size(start) + length, x.extent(axis));
  Size count = node.measure((last - first).atLeast(0).tensor(),
                            text("its length along axis ", axis));
  return windowAlong(x, axis, first, count);
}

/// The length of each window, if some move but data decides no length.
static std::optional<Sizes> findMovingLengths(const Node &node) {
  std::vector<Offset> starts = Offset::ofInput(node, 1);
  if (llvm::all_of(
          starts, [](const Offset &start) { return start.size().has_value(); }))
    return std::nullopt;
  std::vector<Offset> stops = Offset::ofInput(node, 2);
  checkLength("ends", stops.size(), starts.size());
  Sizes lengths;
  for (auto [start, stop] : llvm::zip(starts, stops)) {
    std::optional<Size> length = (stop - start).size();
    if (!length)
      return std::nullopt;
    lengths.push_back(*length);
  }
  return lengths;
}

static Results slice(const Node &node) {
  Tensor x = node.input(0);
  Integers axes = getList(node, "axes", 3), steps = getList(node, "", 4);
  std::optional<Sizes> lengths;
  if (llvm::all_of(steps, [](int64_t step) { return step > 0; }))
    lengths = findMovingLengths(node);
  Sizes starts, stops;
  if (!lengths) {
    starts = getSizes(node, "starts", 1);
    stops = getSizes(node, "ends", 2);
    checkLength("ends", stops.size(), starts.size());
  }
  int64_t count = std::ssize(lengths ? *lengths : starts);
  axes = resolveAxes(axes.empty() ? countFrom(0, count) : axes, x.rank());
  if (steps.empty())
    steps.assign(count, 1);
  checkLength("axes", axes.size(), count);
  checkLength("steps", steps.size(), count);
  for (int64_t i : llvm::seq(count)) {
    if (!lengths) {
      x = sliceAlong(x, axes[i], starts[i], stops[i], steps[i]);
    } else if (std::optional<Size> start =
                   Offset::of(node.input(1), i).size()) {
      x = sliceAlong(x, axes[i], *start, *start + (*lengths)[i], steps[i]);
    } else {
      Tensor moving = astype(reshape(node.input(1), {count})[i], DType::I64);
      x = indexAlong(sliceMoving(node, x, axes[i], moving, (*lengths)[i]),
                     axes[i], Slice{.step = steps[i]});
    }
  }
  return x;
}

Rules sliceRules() { return {{"Slice", slice}}; }

} // namespace hop::onnx::ops
