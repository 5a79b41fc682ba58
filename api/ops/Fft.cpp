//===- Fft.cpp - Discrete Fourier transforms ------------------------------===//
//
// A length is split into small factors, as Cooley and Tukey do. Each factor
// takes one pass: many small transforms, and then a turn of each element. The
// first is a product with a constant matrix, whose columns fill a vector. The
// later ones have whole vectors to work on, so they are written out as
// butterflies unless the factor is large. A length with a large prime factor
// becomes a convolution of a better length, as Bluestein does.
//
// A signal is held as *planes*: `[batch..., 2, n]` for its real and imaginary
// parts, or `[batch..., 1, n]` if it is real. The first pass skips inputs that
// are known to be 0, and the last skips results that are not wanted.
//
//===----------------------------------------------------------------------===//

#include "hop/fft.h"
#include "api/ops/Along.h"

#include <cmath>
#include <complex>
#include <numbers>

namespace hop {

using namespace tracer;

namespace {

/// A transform along the last axis, whose input is padded with zeros.
struct Transform {
  int64_t length;
  /// The sign of the exponent.
  int64_t sign;
  /// How much of the result is wanted.
  int64_t outputs, planes = 2;
  double scale = 1;
};

/// Complex numbers, as two real tensors.
struct Parts {
  Tensor real, imag;

  Parts operator+(const Parts &z) const {
    return {real + z.real, imag + z.imag};
  }
  Parts operator-(const Parts &z) const {
    return {real - z.real, imag - z.imag};
  }
  Parts operator*(double x) const { return {real * x, imag * x}; }
  Parts operator*(const Parts &z) const {
    return {real * z.real - imag * z.imag, real * z.imag + imag * z.real};
  }
};

} // namespace

/// `exp(2 pi i step / steps)`, which is exact at each quarter turn.
static std::complex<double> getRoot(int64_t step, int64_t steps) {
  int64_t quarters = 4 * ((step % steps + steps) % steps);
  std::complex<double> root = std::polar(
      1.0, std::numbers::pi / 2 * static_cast<double>(quarters % steps) /
               static_cast<double>(steps));
  for ([[maybe_unused]] int64_t turn : llvm::seq(quarters / steps))
    root = {-root.imag(), root.real()};
  return root;
}

static Tensor makeTable(const std::vector<double> &values, const Shape &shape,
                        DType dtype) {
  return constant(Array::of(values, shape).astype(dtype));
}

/// The product of two complex tensors, whose planes lie along `axis`.
static Tensor multiplyPlanes(const Tensor &lhs, const Tensor &rhs,
                             int64_t axis) {
  if (lhs.extent(axis).size == 1)
    return lhs * rhs;
  auto [a, b] = split<2>(lhs, axis);
  auto [c, d] = split<2>(rhs, axis);
  Parts product = Parts{a, b} * Parts{c, d};
  return concatenate({product.real, product.imag}, axis);
}

/// The planes `[2, rows, columns]` of `getRoot(row * column * step, steps)`. A
/// large table is a product of two small ones, so that tracing stays quick.
static Tensor getTwiddles(int64_t rows, int64_t columns, int64_t step,
                          int64_t steps, DType dtype) {
  constexpr int64_t kMostRows = 4096;
  if (rows > kMostRows) {
    auto fine = static_cast<int64_t>(std::sqrt(rows));
    while (rows % fine != 0)
      --fine;
    Tensor coarse =
        getTwiddles(rows / fine, columns, step * fine, steps, dtype);
    Tensor within = getTwiddles(fine, columns, step, steps, dtype);
    return reshape(
        multiplyPlanes(expandDims(coarse, 2), expandDims(within, 1), 0),
        {2, rows, columns});
  }
  std::vector<double> table(2 * rows * columns);
  for (int64_t i : llvm::seq(rows * columns)) {
    auto root = getRoot((i / columns) * (i % columns) * step, steps);
    table[i] = root.real();
    table[rows * columns + i] = root.imag();
  }
  return makeTable(table, {2, rows, columns}, dtype);
}

/// The real matrix that takes `[planes, inputs]` to what `small` wants of them.
/// It has a row for each input.
static Tensor getMatrix(const Transform &small, int64_t planes, int64_t inputs,
                        DType dtype) {
  std::vector<double> table;
  for (int64_t row : llvm::seq(planes * inputs)) {
    for (int64_t column : llvm::seq(small.planes * small.outputs)) {
      int64_t step = small.sign * (row % inputs) * (column % small.outputs);
      std::complex<double> entry = getRoot(step, small.length) * small.scale;
      if (row >= inputs)
        entry = {-entry.imag(), entry.real()};
      table.push_back(column < small.outputs ? entry.real() : entry.imag());
    }
  }
  return makeTable(table, {planes * inputs, small.planes * small.outputs},
                   dtype);
}

/// Gives nothing if a prime factor is too large.
static Shape chooseFactors(int64_t length) {
  // Larger factors take more arithmetic, and smaller ones more passes.
  constexpr int64_t kGoodFactor = 8, kLargestLone = 32, kLargestPrime = 127;
  if (length <= kLargestLone)
    return {length};
  Shape primes;
  int64_t first = 1, whole = length;
  for (int64_t prime = 2; prime <= kLargestPrime; ++prime) {
    for (; length % prime == 0; length /= prime) {
      if (first < kGoodFactor && (first == 1 || first * prime <= kLargestLone))
        first *= prime;
      else
        primes.push_back(prime);
    }
  }
  if (length != 1)
    return {};
  Shape factors;
  for (int64_t reach = first; reach < whole; reach *= kGoodFactor)
    factors.push_back(1);
  for (int64_t prime : llvm::reverse(primes))
    *llvm::min_element(factors) *= prime;
  llvm::erase(factors, 1);
  factors.insert(factors.begin(), first);
  return factors;
}

/// `z * getRoot(step, steps)`, where a quarter turn takes no arithmetic.
static Parts turn(const Parts &z, int64_t step, int64_t steps) {
  std::complex<double> root = getRoot(step, steps);
  if (root.imag() == 0)
    return root.real() > 0 ? z : Parts{-z.real, -z.imag};
  if (root.real() == 0)
    return root.imag() > 0 ? Parts{-z.imag, z.real} : Parts{z.imag, -z.real};
  return z * Parts{asTensor(root.real()), asTensor(root.imag())};
}

/// The transform of `x`, written out term by term.
static std::vector<Parts> butterfly(const std::vector<Parts> &x, int64_t sign) {
  int64_t size = std::ssize(x), half = size / 2;
  std::vector<Parts> y(size, x.front());
  if (size % 2 == 0) {
    std::array<std::vector<Parts>, 2> halves;
    for (int64_t j : llvm::seq(size))
      halves[j % 2].push_back(x[j]);
    auto even = butterfly(halves[0], sign), odd = butterfly(halves[1], sign);
    for (int64_t k : llvm::seq(half)) {
      Parts turned = turn(odd[k], sign * k, size);
      y[k] = even[k] + turned;
      y[k + half] = even[k] - turned;
    }
    return y;
  }
  // Opposite times share their cosines, and so do opposite frequencies.
  for (int64_t k : llvm::seq<int64_t>(1, half + 1)) {
    y[0] = y[0] + (x[k] + x[size - k]);
    Parts cosines = x[0], sines;
    for (int64_t j : llvm::seq<int64_t>(1, half + 1)) {
      std::complex<double> root = getRoot(sign * j * k, size);
      cosines = cosines + (x[j] + x[size - j]) * root.real();
      Parts term = (x[j] - x[size - j]) * root.imag();
      sines = j == 1 ? term : sines + term;
    }
    y[k] = cosines + turn(sines, 1, 4);
    y[size - k] = cosines - turn(sines, 1, 4);
  }
  return y;
}

// A pass takes `[planes * inputs, rest * done]`, where `done` is the product of
// the factors before it, and gives `[planes, rest, outputs, done]`.

static Tensor passByProduct(const Tensor &x, const Transform &small,
                            int64_t planes, int64_t rest) {
  int64_t done = x.shape().back() / rest;
  Tensor matrix =
      getMatrix(small, planes, x.extent(-2).size / planes, x.dtype());
  // Either way, the product's rows are what the next pass reads in order.
  Tensor y =
      done == 1
          ? moveAxis(reshapeLast(matmul(moveAxis(x, -1, -2), matrix), 1,
                                 {small.planes, small.outputs, 1}),
                     -4, -3)
          : moveAxis(reshapeLast(matmul(transpose(matrix), x), 2,
                                 {small.planes, small.outputs, rest, done}),
                     -2, -3);
  if (rest == 1)
    return y;
  Tensor twiddles = getTwiddles(rest, small.length, small.sign,
                                rest * small.length, x.dtype());
  return multiplyPlanes(y, expandDims(twiddles, -1), -4);
}

static Tensor passByButterfly(const Tensor &x, const Transform &small,
                              int64_t rest) {
  int64_t size = small.length, done = x.shape().back() / rest;
  Tensors rows = split(reshapeLast(x, 1, {rest, 1, done}), 2 * size, -4);
  std::vector<Parts> y;
  for (int64_t j : llvm::seq(size))
    y.push_back({rows[j], rows[size + j]});
  y = butterfly(y, small.sign);
  if (rest > 1) {
    Tensor twiddles =
        getTwiddles(rest, size, small.sign, rest * size, x.dtype());
    Tensors columns = split(expandDims(twiddles, -1), size, -2);
    for (int64_t k : llvm::seq<int64_t>(1, size))
      y[k] = y[k] * Parts{columns[k][0], columns[k][1]};
  }
  Tensors reals, imags;
  for (int64_t k : llvm::seq(small.outputs)) {
    Parts scaled = small.scale == 1 ? y[k] : y[k] * small.scale;
    reals.push_back(scaled.real);
    imags.push_back(scaled.imag);
  }
  if (small.planes == 1)
    return concatenate(reals, -2);
  return concatenate({concatenate(reals, -2), concatenate(imags, -2)}, -4);
}

/// Between passes the signal is `[planes, times, frequencies]`. Each turns the
/// leading digit of the time into that of the frequency, so the result needs no
/// reordering.
static Tensor transformByFactors(Tensor x, const Transform &whole,
                                 const Shape &factors) {
  constexpr int64_t kLargestButterfly = 10;
  int64_t rest = whole.length, done = 1;
  for (int64_t factor : factors) {
    rest /= factor;
    int64_t planes = x.extent(-2).size, given = x.shape().back();
    int64_t inputs = llvm::divideCeilSigned(given, rest * done);
    x = pad(x, widthsAlong(x, -1, {0, inputs * rest * done - given}));
    x = reshapeLast(x, 2, {planes * inputs, rest * done});

    Transform small{factor, whole.sign, factor};
    if (rest == 1)
      small = {factor, whole.sign, llvm::divideCeilSigned(whole.outputs, done),
               whole.planes, whole.scale};
    x = done > 1 && factor <= kLargestButterfly
            ? passByButterfly(x, small, rest)
            : passByProduct(x, small, planes, rest);
    x = reshapeLast(x, 3, {rest * small.outputs * done});
    done *= factor;
  }
  return x[{ellipsis, Slice{.stop = whole.outputs}}];
}

/// With `2 j k = j^2 + k^2 - (k - j)^2`, a transform is a convolution.
static Tensor transformByChirps(const Tensor &x, const Transform &whole) {
  auto chirp = [&](const Tensor &times, int64_t sign) {
    Tensor angles = times * times % (2 * whole.length) *
                    (static_cast<double>(sign) * std::numbers::pi /
                     static_cast<double>(whole.length));
    return astype(stack({cos(angles), sin(angles)}), x.dtype());
  };
  int64_t given = x.shape().back(), least = given + whole.outputs - 1;
  auto unit = std::max<int64_t>(llvm::PowerOf2Ceil(least) / 8, 1);
  int64_t length = llvm::divideCeilSigned(least, unit) * unit;
  Shape factors = chooseFactors(length);

  Tensor lags = arange(length);
  Tensor filter =
      chirp(where(lags < whole.outputs, lags, length - lags), -whole.sign);
  Tensor signal = multiplyPlanes(x, chirp(arange(given), whole.sign), -2);
  Transform forward{length, -1, length};
  Tensor spectrum =
      multiplyPlanes(transformByFactors(signal, forward, factors),
                     transformByFactors(filter, forward, factors), -2);
  Transform back{length, 1, whole.outputs, 2,
                 whole.scale / static_cast<double>(length)};
  Tensor result = multiplyPlanes(transformByFactors(spectrum, back, factors),
                                 chirp(arange(whole.outputs), whole.sign), -2);
  return result[{ellipsis, Slice{.stop = whole.planes}, Slice{}}];
}

static Tensor transformAlong(const Tensor &x, int64_t dim,
                             const Transform &whole) {
  Tensor signal = moveAxis(x, dim, -1);
  if (signal.shape().back() == 0)
    signal = pad(signal, widthsAlong(signal, -1, {0, 1}));
  Tensor planes = isComplex(x.dtype()) ? stack({real(signal), imag(signal)}, -2)
                                       : expandDims(signal, -2);
  Shape factors = chooseFactors(whole.length);
  planes = factors.empty() ? transformByChirps(planes, whole)
                           : transformByFactors(planes, whole, factors);
  auto plane = [&](int64_t i) { return planes[{ellipsis, i, Slice{}}]; };
  return moveAxis(
      whole.planes == 1 ? plane(0) : makeComplex(plane(0), plane(1)), -1, dim);
}

/// With `isHalf`, the last axis has only the frequencies that are not negative.
static Tensor transformAll(const Operand &x, const FftOptions &options,
                           bool isInverse, bool isHalf) {
  Tensor signal = asWide(asInexact(x));
  Dims dims = resolveAxesInOrder(options.axes, signal);
  if (!options.lengths.empty() && options.lengths.size() != dims.size())
    fail("expected a length for each of the axes ", listed(dims), ", but got ",
         listed(options.lengths));
  if (isHalf && dims.empty())
    fail("expected at least one axis to transform");
  if (isHalf && !isInverse)
    asReal(signal);

  auto order = llvm::to_vector(llvm::seq(dims.size()));
  if (!isInverse)
    std::ranges::reverse(order);
  for (size_t i : order) {
    int64_t dim = dims[i], size = signal.shape()[dim];
    if (size == dynamic)
      fail("expected axis ", dim, " to be static, but got ", signal.type());
    bool isHalved = isHalf && i + 1 == dims.size();
    int64_t length = isHalved && isInverse ? 2 * (size - 1) : size;
    if (!options.lengths.empty())
      length = options.lengths[i];
    if (length < 1 || length > INT32_MAX)
      fail("expected a length from 1 to 2^31 - 1 along axis ", dim,
           ", but got ", length);

    Transform whole{length, isInverse ? 1 : -1, length};
    if (options.norm == FftNorm::Ortho)
      whole.scale /= std::sqrt(length);
    else if (isInverse == (options.norm == FftNorm::Backward))
      whole.scale /= static_cast<double>(length);
    int64_t inputs = length;
    if (isHalved)
      (isInverse ? inputs : whole.outputs) = length / 2 + 1;
    signal = indexAlong(signal, dim, Slice{.stop = inputs});
    if (isHalved && isInverse) {
      // A frequency stands for its negative too, unless it is its own.
      Tensor bins = arange(signal.extent(dim), DType::I32);
      Tensor counts = where((bins == 0) | (bins == length - bins), 1.0, 2.0);
      signal = moveAxis(moveAxis(signal, dim, -1) * counts, -1, dim);
      whole.planes = 1;
    }
    signal = transformAlong(signal, dim, whole);
  }
  return signal;
}

Tensor fft(const Operand &x, const FftOptions &options) {
  OpScope op("fft", x);
  return transformAll(x, options, /*isInverse=*/false, /*isHalf=*/false);
}

Tensor ifft(const Operand &x, const FftOptions &options) {
  OpScope op("ifft", x);
  return transformAll(x, options, /*isInverse=*/true, /*isHalf=*/false);
}

Tensor rfft(const Operand &x, const FftOptions &options) {
  OpScope op("rfft", x);
  return transformAll(x, options, /*isInverse=*/false, /*isHalf=*/true);
}

Tensor irfft(const Operand &x, const FftOptions &options) {
  OpScope op("irfft", x);
  return transformAll(x, options, /*isInverse=*/true, /*isHalf=*/true);
}

static Tensor toFrequencies(const Tensor &bins, int64_t length,
                            const Operand &spacing) {
  if (length < 1)
    fail("expected a positive length, but got ", length);
  Tensor step = asFloat(spacing);
  return convert(bins / (asWide(step) * length), precisionOf(step));
}

Tensor fftFreq(int64_t length, const Operand &spacing) {
  OpScope op("fftFreq", spacing);
  Tensor bins = arange(length);
  return toFrequencies(where(2 * bins < length, bins, bins - length), length,
                       spacing);
}

Tensor rfftFreq(int64_t length, const Operand &spacing) {
  OpScope op("rfftFreq", spacing);
  return toFrequencies(arange(length / 2 + 1), length, spacing);
}

static Tensor rollByHalf(Tensor x, const Axes &axes, int64_t direction) {
  for (int64_t dim : resolveAxes(axes, x)) {
    int64_t size = x.shape()[dim];
    x = roll(x,
             size == dynamic ? floorDivide(x.extent(dim), 2) * direction
                             : asTensor(size / 2 * direction),
             dim);
  }
  return x;
}

Tensor fftShift(const Operand &x, const Axes &axes) {
  OpScope op("fftShift", x);
  return rollByHalf(asTensor(x), axes, 1);
}

Tensor ifftShift(const Operand &x, const Axes &axes) {
  OpScope op("ifftShift", x);
  return rollByHalf(asTensor(x), axes, -1);
}

} // namespace hop
