//===- IndexingTest.cpp - NumPy's indexing, and updates -------------------===//

#include "test/support/TargetTest.h"

#include <numeric>

namespace hop::test {

using testing::ElementsAre;

/// 0, 1, 2, ... in the given shape.
static Array counting(Shape shape) {
  Array array = Array::uninitialized(f64(std::move(shape)));
  std::span<double> values = array.mutableValues<double>();
  std::iota(values.begin(), values.end(), 0);
  return array;
}

/// The positions that Python takes.
static std::vector<int64_t> positionsOf(Slice slice, int64_t size) {
  int64_t low = slice.step > 0 ? 0 : -1, high = low + size;
  auto resolve = [&](std::optional<int64_t> bound, int64_t absent) {
    return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, low, high)
                 : absent;
  };
  int64_t stop = resolve(slice.stop, slice.step > 0 ? high : low);
  std::vector<int64_t> positions;
  for (int64_t i = resolve(slice.start, slice.step > 0 ? low : high);
       slice.step > 0 ? i < stop : i > stop; i += slice.step)
    positions.push_back(i);
  return positions;
}

/// Reads and replaces each of `slices` in a vector of the type `type`.
static void checkSlices(const Target &target, const std::vector<Slice> &slices,
                        const Type &type, int64_t size) {
  auto cut = [&](In x) {
    Tensors results;
    for (Slice slice : slices)
      results.insert(results.end(), {x[slice], x.at(slice).set(-x[slice] - 1)});
    return results;
  };
  Arrays want;
  for (Slice slice : slices) {
    std::vector<int64_t> positions = positionsOf(slice, size);
    want.push_back(integers(positions).astype(DType::F64));
    want.push_back(counting({size}));
    for (int64_t position : positions)
      want.back().mutableValues<double>()[position] = -position - 1;
  }
  EXPECT_THAT(compile(trace(cut, type), target).call({counting({size})}),
              areClose(want))
      << type << " of " << size;
}

TEST(IndexingOpsTest, EverySliceTakesWhatPythonTakes) {
  const std::optional<int64_t> bounds[] = {std::nullopt, -7, -2, 0, 1, 4, 9};
  std::vector<Slice> slices;
  for (std::optional<int64_t> start : bounds)
    for (std::optional<int64_t> stop : bounds)
      for (int64_t step : {-2, -1, 1, 3})
        slices.push_back({start, stop, step});
  for (int64_t size : {0, 5}) {
    checkSlices(Target::interpreter(), slices, f64({size}), size);
    checkSlices(Target::interpreter(), slices, f64({dynamic}), size);
  }
}

HOP_TARGET_SUITE(IndexingOps);

TEST_P(IndexingOps, SlicesAnyLength) {
  std::vector<Slice> slices{{1, -1}, {.step = 2}, {-2, 0, -3}};
  checkSlices(target(), slices, f64({7}), 7);
  for (int64_t size : {0, 1, 7})
    checkSlices(target(), slices, f64({dynamic}), size);
}

TEST_P(IndexingOps, ReadsAtPositions) {
  auto read = [](In x, In i) {
    return Tensors{x[-1],
                   x[{i, -i}],
                   x[{Slice{}, i}],
                   x[i + 50],
                   x[{ellipsis, 0, newAxis}],
                   x[Slice{.stop = 0}][i]};
  };
  for (const Type &type : {f64({2, 3}), f64({dynamic, dynamic})}) {
    Function function = trace(read, type, i32());
    Arrays arguments{counting({2, 3}), Array::scalar(1)};
    EXPECT_THAT(
        run(function, arguments),
        areClose({reals({3, 4, 5}), real(5), reals({1, 4}), reals({3, 4, 5}),
                  reals({0, 3}, {2, 1}), reals({0, 0, 0})}));
    checkGradients(function, arguments);
  }
}

TEST_P(IndexingOps, ReadsAtArraysOfPositions) {
  auto read = [](In x, In i, In j) {
    return Tensors{x[i], x[{Slice{}, j}], x[{i, j}], x[{expandDims(i, 1), j}],
                   takeAlongAxis(x, expandDims(j, 1), -1)};
  };
  for (const Type &type : {f64({2, 3}), f64({dynamic, 3})}) {
    Type positions = i64({type.shape.front()});
    Function function = trace(read, type, positions, positions);
    Arrays arguments{counting({2, 3}), integers({-1, 0}), integers({9, 1})};
    EXPECT_THAT(run(function, arguments),
                areClose({reals({3, 4, 5, 0, 1, 2}, {2, 3}),
                          reals({2, 1, 5, 4}, {2, 2}), reals({5, 1}),
                          reals({5, 4, 2, 1}, {2, 2}), reals({2, 4}, {2, 1})}));
    checkGradients(function, arguments);
  }
}

TEST_P(IndexingOps, UpdatesSkipPositionsOutOfRange) {
  auto update = [](In x, In i, In v) {
    return Tensors{x.at(i).set(v), x.at({-1, i}).add(v), x.at(i + 1).set(v),
                   x.at({i - 4, 0}).add(v),
                   x.at({newAxis, ellipsis, 2}).set(9)};
  };
  Array x = counting({2, 3});
  EXPECT_THAT(evaluate(update, x, integer(1), real(7)),
              areClose({reals({0, 1, 2, 7, 7, 7}, {2, 3}),
                        reals({0, 1, 2, 3, 11, 5}, {2, 3}), x, x,
                        reals({0, 1, 9, 3, 4, 9}, {2, 3})}));
  checkGradients(update, x, integer(1), real(7));
}

TEST_P(IndexingOps, UpdatesAtRepeatedPositions) {
  auto update = [](In x, In i, In j, In v) {
    return Tensors{x.at({i, j}).set(v), x.at({i, j}).add(v),
                   x.at({Slice{}, j}).set(v), x.at({Slice{1}, j}).add(v)};
  };
  for (const Type &type : {f64({2, 3}), f64({dynamic, 3})}) {
    Function function = trace(update, type, i64({4}), i64({4}), f64({4}));
    Arrays arguments{counting({2, 3}), integers({0, 0, 0, 1}),
                     integers({1, 3, -2, 0}), reals({10, 20, 30, 40})};
    EXPECT_THAT(run(function, arguments),
                areClose({reals({0, 30, 2, 40, 4, 5}, {2, 3}),
                          reals({0, 41, 2, 43, 4, 5}, {2, 3}),
                          reals({40, 30, 2, 40, 30, 5}, {2, 3}),
                          reals({0, 1, 2, 43, 44, 5}, {2, 3})}));
    checkGradients(function, arguments);
  }
}

TEST_P(IndexingOps, DynamicWindowsMoveUntilTheyFit) {
  auto windows = [](In x, In i) {
    Tensor window = dynamicSlice(x, {-1, i}, {1, 2});
    return Tensors{
        window, dynamicUpdateSlice(x, window, {i - 2, 0}),
        dynamicUpdateSlice(-x, dynamicSlice(x, {i, i}, {2, 3}), {i, i})};
  };
  EXPECT_THAT(evaluate(windows, counting({2, 3}), integer(2)),
              areClose({reals({4, 5}, {1, 2}),
                        reals({4, 5, 2, 3, 4, 5}, {2, 3}), counting({2, 3})}));
  checkGradients(windows, counting({2, 3}), integer(2));
}

TEST(IndexingOpsTest, PlacesTheAxesOfArraysAsNumPyDoes) {
  auto read = [](In x, In i) {
    Slice all;
    return Tensors{x[{all, i, i}], x[{all, i, all, i}], x[{0, all, i}],
                   x[{newAxis, 0, i}], x[{ellipsis, i}]};
  };
  EXPECT_THAT(trace(read, f32({2, 3, 4, 5}), i32({7})).resultTypes(),
              ElementsAre(f32({2, 7, 5}), f32({7, 2, 4}), f32({7, 3, 5}),
                          f32({1, 7, 4, 5}), f32({2, 3, 4, 7})));
}

TEST(IndexingOpsTest, RefusesIndicesThatDoNotFit) {
  auto on = [](const auto &body) { return tracing(body, f32({2, 3})); };
  EXPECT_THAT(on([](In x) { return x[{0, -4}]; }),
              failsWith("position -4", "axis 1 of a tensor<2x3xf32>"));
  EXPECT_THAT(on([](In x) { return x[{0, 0, 0}]; }), failsWith("3 indices"));
  EXPECT_THAT(on([](In x) { return x[{ellipsis, ellipsis}]; }),
              failsWith("only one"));
  EXPECT_THAT(on([](In x) { return x[Slice{.step = 0}]; }), failsWith("step"));
  EXPECT_THAT(on([](In x) { return x[x > 0]; }), failsWith("use where"));
  EXPECT_THAT(on([](In x) { return x[x]; }), failsWith("integers"));
  EXPECT_THAT(on([](In x) { return x.at(0).set(x); }),
              failsWith("tensor<2x3xf32> to the shape [3]"));
  EXPECT_THAT(on([](In x) { return x.at(0).add(astype(1, DType::F64)); }),
              failsWith("tensor<f64> do not fit in a tensor<2x3xf32>"));
  EXPECT_THAT(on([](In x) { return dynamicSlice(x, {0, 0}, {3, 3}); }),
              failsWith("[3, 3] does not fit"));
  EXPECT_THAT(on([](In x) { return takeAlongAxis(x, arange(2), 0); }),
              failsWith("same rank"));
}

} // namespace hop::test
