//===- ArrayTest.cpp - Arrays, and the matchers that compare them ---------===//

#include "test/support/Arrays.h"

#include <cmath>

namespace hop::test {

using testing::ElementsAre;
using testing::Not;

TEST(ArrayTest, CopiesShareElementsAndClonesDoNot) {
  Array array = Array::zeros(f32({2})), copy = array, clone = array.clone();
  array.mutableValues<float>()[1] = 5;
  EXPECT_EQ(copy.values<float>()[1], 5);
  EXPECT_EQ(clone.values<float>()[1], 0);
}

TEST(ArrayTest, BorrowsWithoutCopyingAndReadOnly) {
  std::vector<int32_t> values{1, 2, 3, 4, 5, 6};
  Array array = Array::borrow(values, {2, 3});
  EXPECT_EQ(array.type(), i32({2, 3}));
  EXPECT_EQ(array.data(), values.data());
  EXPECT_THAT([&] { array.mutableData(); }, failsWith("read-only"));
}

TEST(ArrayTest, CopiesOnlyStridesThatAreNotDense) {
  const double values[] = {0, 1, 2, 3, 4, 5};
  auto view = [&](int offset, Shape shape, const Shape &strides) {
    return Array::fromStrided(values + offset, f64(std::move(shape)), strides);
  };
  EXPECT_EQ(view(0, {2, 1, 3}, {3, 99, 1}).data(), values);
  EXPECT_THAT(view(0, {3, 2}, {1, 3}),
              isClose(reals({0, 3, 1, 4, 2, 5}, {3, 2})));
  EXPECT_THAT(view(5, {3}, {-2}), isClose(reals({5, 3, 1})));
  EXPECT_THAT(view(1, {2, 2}, {0, 1}), isClose(reals({1, 2, 1, 2}, {2, 2})));
  EXPECT_THAT([&] { view(0, {2, 3}, {1}); }, failsWith("2 strides", "got 1"));
}

TEST(ArrayTest, RefusesWhatItCannotHold) {
  EXPECT_THAT([] { reals({1, 2, 3}, {2, 2}); },
              failsWith("tensor<2x2xf64> has 4 elements, not 3"));
  EXPECT_THAT([] { Array::zeros(f32({dynamic})); }, failsWith("tensor<?xf32>"));
  EXPECT_THAT([] { Array::zeros(f32({-2})); }, failsWith("not negative"));
  EXPECT_THAT([] { Array::zeros(f32({1L << 40, 1L << 40})); },
              failsWith("small enough"));
  EXPECT_THAT([] { real(1).values<float>(); },
              failsWith("tensor<f64> are not f32"));
  EXPECT_THAT([] { reals({1, 2}).item<double>(); }, failsWith("not 1"));
}

TEST(ArrayTest, ConvertsFloatsToIntegersBySaturating) {
  Array converted = reals({-1.9, 1e30, -1e30, NAN}).astype(DType::I32);
  std::span<const int32_t> values = converted.values<int32_t>();
  EXPECT_THAT(std::vector(values.begin(), values.end()),
              ElementsAre(-1, INT32_MAX, INT32_MIN, 0));
}

TEST(ArrayTest, PrintsNestedAndExactly) {
  std::ostringstream stream;
  stream << Array::of<float>({0.1F, -2, INFINITY, -NAN}, {2, 2}) << "; "
         << flag(true) << "; " << Array::zeros(i64({0, 3}));
  EXPECT_EQ(stream.str(), "tensor<2x2xf32> [[0.1, -2], [inf, nan]]; "
                          "tensor<i1> true; tensor<0x3xi64> []");
}

TEST(ArrayTest, MatchersTellArraysApart) {
  EXPECT_THAT(reals({1 + 1e-13, NAN}), isClose(reals({1, NAN})));
  EXPECT_THAT(real(1 + 1e-9), Not(isClose(real(1))));
  EXPECT_THAT(real(NAN), Not(isClose(real(1))));
  EXPECT_THAT(real(1e300), Not(isClose(real(INFINITY))));
  EXPECT_THAT(reals({1}), Not(isClose(real(1))));
  EXPECT_THAT(integer((1L << 60) + 1), Not(isClose(integer(1L << 60))));
  EXPECT_THAT(Arrays{real(1)}, Not(areClose({real(1), real(1)})));
}

} // namespace hop::test
