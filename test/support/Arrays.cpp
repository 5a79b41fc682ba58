//===- Arrays.cpp - Making and comparing arrays in tests ------------------===//

#include "test/support/Arrays.h"

#include <cmath>
#include <iomanip>
#include <random>

namespace hop::test {

Array randomArray(const Type &type, uint64_t seed, double low, double high) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution uniform(low, high);
  Array array = Array::uninitialized(type);
  visitAnyDType(type.dtype, [&]<typename T>(T) {
    for (T &element : array.mutableValues<T>()) {
      if constexpr (std::same_as<T, bool>)
        element = random() % 2 == 0;
      else if constexpr (std::integral<T>)
        element = static_cast<T>(std::floor(uniform(random)));
      else
        element = static_cast<T>(uniform(random));
    }
  });
  return array;
}

Arrays randomArrays(const std::vector<Type> &types, int64_t extent) {
  Arrays arrays;
  for (Type type : types) {
    std::ranges::replace(type.shape, dynamic, extent);
    arrays.push_back(randomArray(type, arrays.size() + 1));
  }
  return arrays;
}

std::vector<double> toDoubles(const Array &array) {
  Array converted = array.astype(DType::F64);
  std::span<const double> values = converted.values<double>();
  return {values.begin(), values.end()};
}

std::vector<Type> typesOf(const Arrays &arrays) {
  std::vector<Type> types;
  types.reserve(arrays.size());
  for (const Array &array : arrays)
    types.push_back(array.type());
  return types;
}

template <typename T>
static bool isNear(T got, T want, double tolerance) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(want))
      return std::isnan(got);
    if (std::isfinite(want))
      return std::abs(got - want) <= tolerance * (1 + std::abs(want));
  }
  return got == want;
}

namespace {

class CloseMatcher : public testing::MatcherInterface<const Array &> {
public:
  CloseMatcher(Array want, double tolerance)
      : want(std::move(want)), tolerance(tolerance) {}

  bool MatchAndExplain(const Array &got,
                       testing::MatchResultListener *listener) const override {
    if (got.type() != want.type()) {
      *listener << "whose type is " << got.type() << ", not " << want.type();
      return false;
    }
    return visitAnyDType(want.dtype(), [&]<typename T>(T) {
      std::span<const T> gotten = got.values<T>(), wanted = want.values<T>();
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (isNear(gotten[i], wanted[i], tolerance))
          continue;
        *listener << std::setprecision(std::numeric_limits<T>::max_digits10)
                  << "whose element " << i << " is " << gotten[i] << ", not "
                  << wanted[i];
        return false;
      }
      return true;
    });
  }

  void DescribeTo(std::ostream *stream) const override {
    *stream << "is within " << tolerance << " of "
            << testing::PrintToString(want);
  }

private:
  Array want;
  double tolerance;
};

} // namespace

testing::Matcher<const Array &> isClose(const Array &want,
                                        std::optional<double> tolerance) {
  double usual = want.dtype() == DType::F32 ? 2e-5 : 1e-11;
  return testing::MakeMatcher(
      new CloseMatcher(want, tolerance.value_or(usual)));
}

testing::Matcher<const Arrays &> areClose(const Arrays &want,
                                          std::optional<double> tolerance) {
  std::vector<testing::Matcher<const Array &>> matchers;
  matchers.reserve(want.size());
  for (const Array &array : want)
    matchers.push_back(isClose(array, tolerance));
  return testing::ElementsAreArray(matchers);
}

} // namespace hop::test

void hop::PrintTo(const Array &array, std::ostream *stream) {
  constexpr size_t kMostElementsShown = 64;
  if (array.size() <= kMostElementsShown)
    *stream << array;
  else
    *stream << array.type() << " [...]";
}
