//===- Fft.cpp - Discrete Fourier transforms ------------------------------===//
//
// A length is split into a few small factors, as Cooley and Tukey do. Each
// factor is a product with a small constant matrix, which is what the back ends
// do best, and then a turn of each element. A length with a large prime factor
// becomes a convolution of a better length, as Bluestein does.
//
// A signal is held as *planes*: `[batch..., 2, n]` for its real and imaginary
// parts, or `[batch..., 1, n]` if it is real. The matrices have no rows for
// results that are not wanted and no columns for inputs that are 0, which is
// all that a real transform needs to save its half of the work.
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
  return concatenate({a * c - b * d, a * d + b * c}, axis);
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

/// Factors of about one size, or nothing if a prime factor is too large.
static Shape chooseFactors(int64_t length) {
  // Larger factors take more multiplications, and smaller ones more passes.
  constexpr int64_t kGoodFactor = 20, kLargestPrime = 127;
  Shape factors{1};
  for (int64_t reach = kGoodFactor; reach < length; reach *= kGoodFactor)
    factors.push_back(1);
  for (int64_t prime = kLargestPrime; prime > 1; --prime) {
    auto divides = [&](int64_t divisor) { return prime % divisor == 0; };
    if (llvm::any_of(llvm::seq<int64_t>(2, prime), divides))
      continue;
    for (; length % prime == 0; length /= prime)
      *llvm::min_element(factors) *= prime;
  }
  llvm::sort(factors, std::greater());
  while (factors.size() > 1 && factors.back() == 1)
    factors.pop_back();
  return length == 1 ? factors : Shape();
}

/// Between factors the signal is `[planes, times, frequencies]`. Each factor
/// turns the leading digit of the time into that of the frequency, so the
/// result needs no reordering.
static Tensor transformByFactors(Tensor x, const Transform &whole,
                                 const Shape &factors) {
  int64_t times = whole.length, done = 1;
  for (int64_t factor : factors) {
    int64_t rest = times / factor, planes = x.extent(-2).size;
    int64_t given = x.shape().back();
    int64_t inputs = llvm::divideCeilSigned(given, rest * done);
    x = pad(x, widthsAlong(x, -1, {0, inputs * rest * done - given}));
    x = reshapeLast(x, 2, {planes * inputs, rest * done});

    Transform small{factor, whole.sign, factor};
    if (rest == 1)
      small = {factor, whole.sign, llvm::divideCeilSigned(whole.outputs, done),
               whole.planes, whole.scale};
    Tensor matrix = getMatrix(small, planes, inputs, x.dtype());
    // Either way, the product's rows are what the next step reads in order.
    if (done == 1)
      x = moveAxis(reshapeLast(matmul(moveAxis(x, -1, -2), matrix), 1,
                               {small.planes, small.outputs, 1}),
                   -4, -3);
    else
      x = moveAxis(reshapeLast(matmul(transpose(matrix), x), 2,
                               {small.planes, small.outputs, rest, done}),
                   -2, -3);
    if (rest > 1) {
      Tensor twiddles = getTwiddles(rest, factor, whole.sign, times, x.dtype());
      x = multiplyPlanes(x, expandDims(twiddles, -1), -4);
    }
    x = reshapeLast(x, 3, {rest * small.outputs * done});
    times = rest;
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
  return bins / (asFloat(spacing) * length);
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
