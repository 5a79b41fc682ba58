//===- Arrays.h - Making and comparing arrays in tests ----------*- C++ -*-===//

#ifndef HOP_TEST_SUPPORT_ARRAYS_H
#define HOP_TEST_SUPPORT_ARRAYS_H

#include "hop/array.h"

#include <gmock/gmock.h>
#include <optional>

namespace hop {
/// Keeps GoogleTest from printing every element of a large array.
// NOLINTNEXTLINE(readability-identifier-naming): the name is GoogleTest's.
void PrintTo(const Array &array, std::ostream *stream);
} // namespace hop

namespace hop::test {

using Arrays = std::vector<Array>;

/// f64 and i64 scalars.
inline Array real(double value) { return Array::scalar(value); }
inline Array integer(int64_t value) { return Array::scalar(value); }
inline Array flag(bool value) { return Array::scalar(value); }

/// f64 and i64 vectors, or arrays of the given shape.
inline Array reals(const std::vector<double> &values) {
  return Array::of(values);
}
inline Array reals(const std::vector<double> &values, Shape shape) {
  return Array::of(values, std::move(shape));
}
inline Array integers(const std::vector<int64_t> &values) {
  return Array::of(values);
}
inline Array integers(const std::vector<int64_t> &values, Shape shape) {
  return Array::of(values, std::move(shape));
}

/// Uniform in [low, high), rounded down for integers; bools are even odds.
Array randomArray(const Type &type, uint64_t seed, double low = -1,
                  double high = 1);
/// One for each type, each with another seed, and with `extent` for each `?`.
Arrays randomArrays(const std::vector<Type> &types, int64_t extent = 3);

std::vector<double> toDoubles(const Array &array);
std::vector<Type> typesOf(const Arrays &arrays);

/// `EXPECT_THAT(got, isClose(want))`. The types must be the same, and so must
/// integers, bools, infinities and NaNs. Other floats may differ by
/// `tolerance * (1 + |want|)`: by default 2e-5 for f32 and 1e-11 for f64.
testing::Matcher<const Array &>
isClose(const Array &want, std::optional<double> tolerance = std::nullopt);
/// `EXPECT_THAT(results, areClose({value, gradient}))`.
testing::Matcher<const Arrays &>
areClose(const Arrays &want, std::optional<double> tolerance = std::nullopt);

/// `EXPECT_THAT([&] { ... }, failsWith("expected", "but got"))`: throws a
/// hop::Error whose message holds each of the parts.
template <typename... Parts>
auto failsWith(const Parts &...parts) {
  return testing::ThrowsMessage<Error>(
      testing::AllOf(testing::HasSubstr(parts)...));
}

} // namespace hop::test

#endif // HOP_TEST_SUPPORT_ARRAYS_H
