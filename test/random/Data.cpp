//===- Data.cpp - Making and comparing a random program's data ------------===//

#include "test/random/Data.h"
#include "test/random/Writer.h"

#include <cmath>
#include <cstring>
#include <numeric>

namespace hop::test {

static std::vector<double> toDoubles(const Array &array) {
  Array wide = array.astype(DType::F64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

Array makeArray(const Type &type, Random &random) {
  if (isComplex(type.dtype)) {
    Array pairs = makeArray(
        withNewDim({realTypeOf(type.dtype), type.shape}, type.rank(), 2),
        random);
    return Array::borrow(pairs.data(), type).clone();
  }
  Array array = Array::uninitialized(f64(type.shape));
  for (double &element : array.mutableValues<double>())
    element = type.dtype == DType::Bool ? random.between(0, 1)
              : isFloat(type.dtype) && bytesOf(type.dtype) > 2
                  ? 2 * random.unit() - 1
                  : random.between(-2, 6);
  return array.astype(type.dtype);
}

std::vector<Arrays> makeCalls(const RandomProgram &program, Random &random) {
  std::vector<Arrays> calls;
  for (const std::map<int64_t, int64_t> &symbols : program.calls) {
    Arrays &arguments = calls.emplace_back();
    for (Type type : program.argumentTypes) {
      for (int64_t &extent : type.shape)
        extent = extent < 0 ? symbols.at(extent) : extent;
      arguments.push_back(makeArray(type, random));
    }
  }
  return calls;
}

Arrays withNaN(Arrays arrays, Random &random) {
  for (Array &array : arrays) {
    if (!isFloat(array.dtype()) || array.size() == 0 || random.chance(0.7))
      continue;
    std::vector<double> elements = toDoubles(array);
    elements[random.next() % elements.size()] = NAN;
    array = Array::of(elements, array.shape()).astype(array.dtype());
  }
  return arrays;
}

Array moved(const Array &array, const Array &direction, double step) {
  if (isComplex(array.dtype())) {
    Type pairs =
        withNewDim({realTypeOf(array.dtype()), array.shape()}, array.rank(), 2);
    Array parts = moved(Array::borrow(array.data(), pairs),
                        Array::borrow(direction.data(), pairs), step);
    return Array::borrow(parts.data(), array.type()).clone();
  }
  std::vector<double> elements = toDoubles(array);
  std::ranges::transform(elements, toDoubles(direction), elements.begin(),
                         [&](double x, double dx) { return x + step * dx; });
  return Array::of(elements, array.shape()).astype(array.dtype());
}

double dot(const Array &a, const Array &b) {
  std::vector<double> x = toDoubles(a), y = toDoubles(b);
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

bool haveSameBits(const Array &a, const Array &b) {
  return a.type() == b.type() &&
         (a.bytes() == 0 || std::memcmp(a.data(), b.data(), a.bytes()) == 0);
}

//===----------------------------------------------------------------------===//
// Comparing
//===----------------------------------------------------------------------===//

namespace {

/// The place where two arrays are furthest apart.
struct Gap {
  double size = 0;
  size_t element = 0;
  double got = 0, want = 0;
};

} // namespace

/// Floats are measured against the largest element, since a small one may be
/// what is left of a sum of large ones. Other elements are 0 or 1 apart.
static Gap measure(const Array &got, const Array &want) {
  std::vector<double> x = toDoubles(got), y = toDoubles(want);
  double largest = 1;
  for (double element : y)
    largest = std::max(largest, std::isfinite(element) ? std::abs(element) : 0);
  const auto *gotBytes = static_cast<const char *>(got.data());
  const auto *wantBytes = static_cast<const char *>(want.data());
  size_t width = bytesOf(want.dtype());

  Gap widest;
  for (size_t i = 0; i < x.size(); ++i) {
    if ((std::isnan(x[i]) && std::isnan(y[i])) ||
        std::memcmp(gotBytes + i * width, wantBytes + i * width, width) == 0)
      continue;
    double size = std::abs(x[i] - y[i]) / largest;
    if (!isFloat(want.dtype()) || !std::isfinite(size))
      size = 1;
    if (size > widest.size)
      widest = {size, i, x[i], y[i]};
  }
  return widest;
}

static bool isSinglePrecision(const RandomProgram &program) {
  return !program.suitsFiniteDifferences;
}

/// How far rounding alone could move result `number` of `reference`.
static double measureSensitivity(const RandomProgram &program,
                                 const Evaluate &reference,
                                 const Arrays &arguments, const Arrays &results,
                                 size_t number) {
  Random random(program.seed);
  double step = isSinglePrecision(program) ? 1e-6 : 1e-14, widest = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    Arrays nudged = arguments;
    for (Array &array : nudged) {
      if (isInexact(array.dtype()))
        array = moved(array, makeArray(array.type(), random), step);
    }
    widest = std::max(widest,
                      measure(reference(nudged)[number], results[number]).size);
  }
  return widest;
}

Verdict compare(const RandomProgram &program, const Arrays &got,
                const Evaluate &reference, const Arrays &arguments) {
  Arrays want = reference(arguments);
  Verdict verdict = Verdict::Passed;
  for (size_t i = 0; i < want.size(); ++i) {
    if (got.at(i).type() != want[i].type())
      throw std::runtime_error(cat("result ", i, " is ", got[i].type(),
                                   ", but should be ", want[i].type()));
    Gap gap = measure(got[i], want[i]);
    if (gap.size <= (isSinglePrecision(program) ? 1e-4 : 1e-10))
      continue;
    // Past an overflow, a fused multiply-add may give infinity in place of NaN.
    bool overflows =
        !std::isfinite(gap.got) && !std::isfinite(gap.want) &&
        std::ranges::any_of(want, [](const Array &array) {
          return std::ranges::any_of(toDoubles(array),
                                     [](double x) { return std::isinf(x); });
        });
    if (!overflows && gap.size > 10 * measureSensitivity(program, reference,
                                                         arguments, want, i))
      throw std::runtime_error(cat("element ", gap.element, " of result ", i,
                                   " (", want[i].type(), ") is ", gap.got,
                                   ", but should be ", gap.want));
    verdict = Verdict::IllConditioned;
  }
  return verdict;
}

} // namespace hop::test
