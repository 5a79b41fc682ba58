//===- Sorting.cpp - sort, argsort and topK -------------------------------===//
//
// All three order integer keys along the last axis, and then gather the
// elements. So a derivative is that of the gather, and never sees the loops.
//
// A short axis is sorted by comparing all pairs. A long one is sorted in short
// runs that way, and then by merging. Each merge is cut into segments of the
// output, whose starts a binary search finds. The segments need not wait for
// each other, so they fill vector lanes and threads.
//
//===----------------------------------------------------------------------===//

#include "hop/sorting.h"
#include "api/ops/Along.h"

namespace hop {

using namespace tracer;

/// The length of the first runs, and of a segment, which two runs fill.
constexpr int64_t kRun = 32, kSegment = 2 * kRun;
/// The segments that advance together. Their reads stay in the nearest cache.
constexpr int64_t kMostLanes = 16;

/// Keys, and the position that each had at first.
using Items = std::pair<Tensor, Tensor>;

static int64_t getLargest(DType keys) {
  return keys == DType::I32 ? INT32_MAX : INT64_MAX;
}

/// Signed integers of 32 or 64 bits that ascend as `x` does in `order`.
static Tensor toKeys(const Tensor &x, Order order) {
  if (order == Order::Descending)
    return ~toKeys(x, Order::Ascending);
  DType dtype = bytesOf(x.dtype()) > 4 ? DType::I64 : DType::I32;
  int64_t largest = getLargest(dtype);
  if (isFloat(x.dtype())) {
    Tensor bits = bitcast(asWide(stopGradient(x)), dtype);
    return where(isnan(x), largest, where(bits < 0, -(bits & largest), bits));
  }
  if (isUnsigned(x.dtype()) && bytesOf(x.dtype()) == bytesOf(dtype))
    return bitcast(x, dtype) ^ ~largest;
  return astype(x, dtype);
}

/// An element's place is the number of elements that go before it.
static Tensor orderByCounting(const Tensor &keys) {
  Tensor own = arange(keys.extent(-1), keys.dtype());
  Tensor other = expandDims(own, -1);
  Tensor ownKey = expandDims(keys, -2), otherKey = expandDims(keys, -1);
  Tensor goesBefore = where(other < own, otherKey <= ownKey, otherKey < ownKey);
  Tensor places = sum(astype(goesBefore, keys.dtype()), -2);
  Tensor isHere = expandDims(astype(places, DType::I32), -1) ==
                  arange(keys.extent(-1), DType::I32);
  return sum(where(isHere, astype(other, DType::I32), 0), -2);
}

namespace {

/// Sorts one vector of keys.
class MergeSort {
public:
  explicit MergeSort(const Tensor &keys);
  Tensor findOrder() const;

private:
  Items sortRuns() const;
  /// Merges each pair of sorted runs of the length `width`.
  Items mergeRuns(const Items &items, const Tensor &width) const;
  /// The first `length` elements of `[groups, lanes, kSegment]`.
  Tensor flatten(const Tensor &segments) const;

  Tensor keys;
  /// The number of keys, and the bits that it takes.
  Tensor length, numBits;
  /// Where each segment starts, as `[groups, lanes]`.
  Tensor starts;
};

} // namespace

MergeSort::MergeSort(const Tensor &keys) : keys(keys) {
  int64_t size = keys.shape().front(), lanes = kMostLanes;
  if (size != dynamic) {
    int64_t segments = llvm::divideCeilSigned(size, kSegment);
    lanes = llvm::divideCeilSigned(segments,
                                   llvm::divideCeilSigned(segments, lanes));
  }
  // A sum of two positions must fit.
  DType dtype =
      size != dynamic && size < INT32_MAX / 4 ? DType::I32 : DType::I64;
  length = astype(keys.extent(0), dtype);
  numBits = size == dynamic ? sum(((length - 1) >> arange(63)) > 0)
                            : asTensor(llvm::Log2_64_Ceil(size));
  Count groups =
      Count(builder().extent(valueOf(keys), 0)).dividedBy(lanes * kSegment);
  Tensor group = wrap(builder().iota(groups, builder().getI64Type()));
  starts =
      astype(expandDims(group, 1) * lanes + arange(lanes), dtype) * kSegment;
}

Tensor MergeSort::flatten(const Tensor &segments) const {
  if (int64_t size = keys.shape().front(); size != dynamic)
    return reshape(segments, {-1})[Slice{.stop = size}];
  Tensor groups = reshapeLast(segments, 2, {kMostLanes * kSegment});
  return map(arange(keys.extent(0)), [&](const Tensor &position) {
    int64_t size = groups.shape().back();
    return groups[{floorDivide(position, size), position % size}];
  });
}

Items MergeSort::sortRuns() const {
  auto sortGroup = [&](const Tensor &firsts) {
    Tensor positions =
        reshape(expandDims(firsts, 1) + arange(kSegment), {-1, kRun});
    Tensor runs = where(positions < length, readRows(keys, positions),
                        getLargest(keys.dtype()));
    Tensor order =
        positions[{Slice{}, Slice{.stop = 1}}] + orderByCounting(runs);
    return reshape(order, {-1, kSegment});
  };
  Tensor order = flatten(map(starts, sortGroup));
  return {readRows(keys, order), order};
}

Items MergeSort::mergeRuns(const Items &items, const Tensor &width) const {
  auto keyAt = [&](const Tensor &at) { return readRows(items.first, at); };
  Tensor begin = starts & -(2 * width);
  Tensor middle = minimum(begin + width, length);
  Tensor end = minimum(middle + width, length);

  // The two cursors of a segment start with this sum. Find the left one.
  Tensor total = starts + middle;
  auto narrow = [&](const Tensor &, const std::pair<Tensor, Tensor> &range) {
    auto [low, high] = range;
    Tensor guess = (low + high) >> 1;
    Tensor isTaken = (low < high) & (keyAt(guess) <= keyAt(total - guess - 1));
    return std::pair{where(isTaken, guess + 1, low),
                     where(isTaken, high, guess)};
  };
  std::pair range{maximum(total - end, begin), minimum(starts, middle)};
  Tensor cut = foriLoop(0, numBits, range, narrow).first;

  auto mergeGroup = [&](const std::array<Tensor, 4> &bounds) {
    const Tensor &leftEnd = bounds[2], &rightEnd = bounds[3];
    auto step = [&](const std::array<Tensor, 4> &heads, None) {
      auto [left, right, leftKey, rightKey] = heads;
      Tensor isRight =
          (left >= leftEnd) | ((right < rightEnd) & (rightKey < leftKey));
      Tensor taken = where(isRight, right, left), nextKey = keyAt(taken + 1);
      std::array next{
          where(isRight, left, left + 1), where(isRight, right + 1, right),
          where(isRight, leftKey, nextKey), where(isRight, nextKey, rightKey)};
      return std::pair{next, Items{where(isRight, rightKey, leftKey),
                                   readRows(items.second, taken)}};
    };
    std::array heads{bounds[0], bounds[1], keyAt(bounds[0]), keyAt(bounds[1])};
    Items merged = scan(heads, none, step, {.length = kSegment}).second;
    return Items{transpose(merged.first), transpose(merged.second)};
  };
  Items merged = map(std::array{cut, total - cut, middle, end}, mergeGroup);
  return {flatten(merged.first), flatten(merged.second)};
}

Tensor MergeSort::findOrder() const {
  auto doubleRuns = [&](const Tensor &level, const Items &items) {
    return mergeRuns(items, astype(1, length.dtype())
                                << astype(level, length.dtype()));
  };
  return foriLoop(llvm::Log2_64(kRun), numBits, sortRuns(), doubleRuns).second;
}

/// The positions that sort `keys` along the last axis.
static Tensor findOrder(const Tensor &keys) {
  int64_t size = keys.shape().back();
  if (size != dynamic && size <= 2 * kSegment)
    return orderByCounting(keys);
  return keys.rank() > 1 ? map(keys, findOrder) : MergeSort(keys).findOrder();
}

Tensor argsort(const Operand &x, int64_t axis, Order order) {
  OpScope op("argsort", x);
  Tensor input = asTensor(x);
  if (isComplex(input.dtype())) {
    Tensor byImag = argsort(imag(input), axis, order);
    Tensor reals = takeAlongAxis(real(input), byImag, axis);
    return takeAlongAxis(byImag, argsort(reals, axis, order), axis);
  }
  Tensor positions = findOrder(toKeys(moveAxis(input, axis, -1), order));
  return moveAxis(astype(positions, DType::I64), -1, axis);
}

Tensor sort(const Operand &x, int64_t axis, Order order) {
  OpScope op("sort", x);
  return takeAlongAxis(x, argsort(x, axis, order), axis);
}

/// Takes the smallest key that is left, `count` times.
static Tensor selectInTurn(const Tensor &keys, int64_t count) {
  int64_t largest = getLargest(keys.dtype());
  Tensor positions = arange(keys.extent(-1), keys.dtype());
  auto step = [&](const Items &last, None) {
    Tensor isLeft =
        where(positions > last.second, keys >= last.first, keys > last.first);
    Tensor key = min(where(isLeft, keys, largest), -1, /*keepDims=*/true);
    Tensor position = min(where(isLeft & (keys == key), positions, largest), -1,
                          /*keepDims=*/true);
    return std::pair{Items{key, position}, squeeze(position, -1)};
  };
  Extents shape = extentsOf(keys);
  shape.back() = 1;
  Items start{full(shape, ~largest, keys.dtype()),
              full(shape, -1, keys.dtype())};
  return moveAxis(scan(start, none, step, {.length = count}).second, 0, -1);
}

/// The first `count` positions that `findOrder` would give.
static Tensor selectSmallest(const Tensor &keys, int64_t count) {
  // Sorting costs about as much as this many rounds of selection.
  constexpr int64_t kMostRounds = 48;
  constexpr int64_t kShortestBlock = 16;
  int64_t size = keys.shape().back();
  int64_t block =
      count < 2 ? 0 : int64_t{1} << (llvm::Log2_64(size / count) / 2);
  if (block < kShortestBlock)
    return count <= std::min(kMostRounds, size / 4)
               ? selectInTurn(keys, count)
               : findOrder(keys)[{ellipsis, Slice{.stop = count}}];

  // They all lie in the `count` blocks that have the smallest minima.
  int64_t blocks = llvm::divideCeilSigned(size, block);
  Tensor padded = pad(keys, widthsAlong(keys, -1, {0, blocks * block - size}),
                      getLargest(keys.dtype()));
  Tensor minima = min(reshapeLast(padded, 1, {blocks, block}), -1);
  Tensor chosen = expandDims(sort(selectSmallest(minima, count)), -1);
  Tensor positions =
      reshapeLast(chosen * block + arange(block), 2, {count * block});
  Tensor candidates = takeAlongAxis(padded, positions, -1);
  return takeAlongAxis(positions, selectSmallest(candidates, count), -1);
}

std::pair<Tensor, Tensor> topK(const Operand &x, int64_t count, int64_t axis) {
  OpScope op("topK", x);
  Tensor input = asReal(x);
  int64_t size = input.shape()[resolveAxis(axis, input)];
  if (size == dynamic || size > INT32_MAX / 2)
    fail("expected axis ", axis,
         " to be static and shorter than 2^30, but got ", input.type(),
         "; use argsort");
  if (count < 0 || count > size)
    fail("cannot take ", count, " elements along axis ", axis, " of a ",
         input.type());
  Tensor keys = toKeys(moveAxis(input, axis, -1), Order::Descending);
  Tensor positions =
      moveAxis(astype(selectSmallest(keys, count), DType::I32), -1, axis);
  return {takeAlongAxis(input, positions, axis), positions};
}

} // namespace hop
