//===- Gamma.cpp - The gamma function and its kin -------------------------===//
//
// A large argument takes Stirling's series, a small one a rational function
// that fit_rationals.py prints, and a negative one is reflected. Every element
// computes all three, on arguments that are moved into the range of each.
//
//===----------------------------------------------------------------------===//

#include "api/special/Numerics.h"
#include "hop/special.h"

#include <numbers>

namespace hop {

using namespace numerics;
using namespace tracer;
using std::numbers::pi;

// gammaln(1 + t) = t (t - 1) R(t), for t up to 9
const Rational kGammalnF32{
    {0.577215654, 0.734448833, 0.250578159, 0.0216671195, 0.00014960451,
     -1.15969721e-6},
    {1.0, 1.69728491, 0.886002141, 0.156350349, 0.00709131908}};
const Rational kGammalnF64{
    {0.57721566490153284, 1.8099435478174226, 2.2461397869020726,
     1.4131987510885617, 0.48145964476918201, 0.088401730937126142,
     0.0082614999330755626, 0.00034613783514504874, 4.8742544013025093e-6,
     5.785943530922132e-9, -1.3109024563839214e-11},
    {1.0, 3.5605321222364789, 5.1348760557134989, 3.8707403711545181,
     1.6464769425685487, 0.39970884396778782, 0.053706612321497045,
     0.00370548521457568, 0.00011319992734201103, 1.0836330177498182e-6}};
// digamma(1 + t) = (t - kRoot) R(t), for t up to 9
const Rational kDigammaF32{
    {1.25038008, 1.22694769, 0.294738333, 0.0155822934, 3.77885546e-5},
    {1.0, 1.66480392, 0.771923286, 0.109608634, 0.00346592115}};
const Rational kDigammaF64{
    {1.2503801375034053, 2.1072621967226047, 1.3303450023102325,
     0.40498763604135063, 0.063237835190417216, 0.0049453257854312711,
     0.00017364971057597033, 2.0612260573598861e-6, 1.8345074426661306e-9,
     -3.907113564079747e-12},
    {1.0, 2.3688440566869787, 2.0813766465997975, 0.89251829935133288,
     0.20327372040572332, 0.024781700123332631, 0.0015356257595337236,
     4.2304966461079221e-5, 3.6965794204760731e-7}};
// The root is the sum of a part that an f32 holds exactly, and the rest.
constexpr double kRoot = 0.4616321325302124,
                 kRestOfRoot = 1.2438149938918910e-8;

/// From here on, the series are accurate.
constexpr int kLarge = 10;
/// Bernoulli's numbers B2, B4 and so on.
constexpr double kBernoulli[] = {1.0 / 6,   -1.0 / 30,    1.0 / 42,
                                 -1.0 / 30, 5.0 / 66,     -691.0 / 2730,
                                 7.0 / 6,   -3617.0 / 510};
constexpr double kHalfLogTwoPi = 0.91893853320467274;

/// The sum over even k of Bk / (divisor(k) x^(k - 2)), given 1 / x.
static Tensor bernoulliSeries(const Tensor &inverse, int (*divisor)(int)) {
  std::vector<double> terms;
  for (int i : llvm::seq(isSingle(inverse) ? 3 : 8))
    terms.push_back(kBernoulli[i] / divisor(2 * i + 2));
  return polynomial(inverse * inverse, terms);
}

/// What Stirling's formula lacks of gammaln(x), for a large x.
static Tensor stirlingError(const Tensor &x) {
  Tensor inverse = 1 / x;
  return inverse * bernoulliSeries(inverse, [](int k) { return k * (k - 1); });
}

/// x less the nearest whole number, and 0 for an infinity.
static Tensor offsetFromWhole(const Tensor &x) {
  Tensor finite = where(isinf(x), 0, x);
  return finite - round(finite);
}

/// gammaln(a), or gammaln(1 + a) below 1, for an `a` that is not negative.
static Tensor gammalnFromOne(const Tensor &a) {
  Tensor t = where(a < 1, a, minimum(a, kLarge) - 1);
  Tensor small = t * (t - 1) * rational(t, kGammalnF32, kGammalnF64);
  Tensor large = (a - 0.5) * (log(a) - 1) +
                 (kHalfLogTwoPi - 0.5 + stirlingError(maximum(a, kLarge)));
  return where(a < kLarge, small, large);
}

Tensor gammaln(const Operand &x) {
  auto formula = [](const Tensors &in) {
    const Tensor &x = in[0];
    Tensor a = abs(x), main = gammalnFromOne(a), isNegative = x < 0;
    // gamma(-a) = -pi / (sin(pi a) gamma(1 + a))
    Tensor sine = sin(pi * abs(offsetFromWhole(a))) * (1 / pi);
    Tensor divisor = where(isNegative, sine * clip(a, 1, 1e30), minimum(a, 1));
    return where(isNegative & (a < INFINITY), -main, main) - log(divisor);
  };
  auto slopes = [](const Tensors &in, const Tensor &) {
    return Tensors{digamma(in[0])};
  };
  return evaluate("gammaln", {x}, DType::F32, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

/// 1 or -1, as `whole` is even or odd.
static Tensor alternate(const Tensor &whole) {
  return 1 - 4 * abs(offsetFromWhole(0.5 * whole));
}

Tensor gamma(const Operand &x) {
  auto formula = [](const Tensors &in) {
    const Tensor &x = in[0];
    Tensor a = abs(x), main = gammalnFromOne(a), offset = offsetFromWhole(a);
    Tensor isNegative = x < 0, size = exp(where(isNegative, -main, main));
    Tensor sine = sin(pi * offset) * alternate(round(a));
    Tensor divisor = where(offset == 0, 1, sine * maximum(a, 1) * (-1 / pi));
    // Factorials that a float holds exactly should come out exactly.
    Tensor result = size / where(isNegative, divisor, where(a < 1, x, 1));
    return where(offset == 0, where(isNegative, NAN, round(result)), result);
  };
  auto slopes = [](const Tensors &in, const Tensor &y) {
    return Tensors{y * digamma(in[0])};
  };
  return evaluate("gamma", {x}, DType::F64, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

/// The sum of (x + k)^-s for k from 0 on, by Euler and Maclaurin's formula.
static Tensor zetaOfPositive(const Tensor &s, const Tensor &x) {
  Tensor first =
      sum(pow(expandDims(x, -1) + arange(kLarge), -expandDims(s, -1)), -1);
  Tensor inverse = 1 / (x + kLarge), square = inverse * inverse;
  Tensor series = zerosLike(x);
  for (int k = 2 * std::size(kBernoulli); k > 0; k -= 2)
    series = kBernoulli[k / 2 - 1] / std::tgamma(k + 1) +
             series * ((s + (k - 1)) * (s + k)) * square;
  return first + pow(inverse, s - 1) *
                     (1 / (s - 1) + 0.5 * inverse + s * square * series);
}

/// The same for any x and a whole s. The sum over all integers k has period 1.
Tensor numerics::zeta(const Tensor &s, const Tensor &x) {
  Tensor isNegative = x < 0, parity = alternate(s);
  Tensor main = zetaOfPositive(s, where(isNegative, 1 - x, x));
  Tensor offset = offsetFromWhole(where(isNegative, x, 0.5));
  Tensor isLeft = offset < 0, gap = where(isLeft, -offset, offset);
  Tensor periodic =
      where(isLeft, parity, 1) *
      (zetaOfPositive(s, gap) + parity * zetaOfPositive(s, 1 - gap));
  return where(isNegative, periodic - parity * main, main);
}

Tensor digamma(const Operand &x) {
  auto formula = [](const Tensors &in) {
    const Tensor &x = in[0];
    // digamma(-a) = digamma(1 + a) + pi / tan(pi a)
    Tensor a = abs(x), isNegative = x < 0, isRaised = isNegative | (a < 1);
    Tensor t = minimum(where(isRaised, a, a - 1), kLarge - 1);
    Tensor small =
        (t - kRoot - kRestOfRoot) * rational(t, kDigammaF32, kDigammaF64);
    Tensor y = maximum(where(isRaised, a + 1, a), kLarge), inverse = 1 / y;
    Tensor series = bernoulliSeries(inverse, [](int k) { return k; });
    Tensor large = log(y) - inverse * (0.5 + inverse * series);
    Tensor offset = offsetFromWhole(a);
    Tensor pole =
        where(isNegative, pi, -1) / where(isNegative, tan(pi * offset), x);
    Tensor result =
        where(t < kLarge - 1, small, large) + where(isRaised, pole, 0);
    return where(isNegative & (offset == 0), NAN, result);
  };
  auto slopes = [](const Tensors &in, const Tensor &) {
    return Tensors{zeta(full({}, 2, in[0].dtype()), in[0])};
  };
  return evaluate("digamma", {x}, DType::F32, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

Tensor polygamma(const Operand &n, const Operand &x) {
  OpScope op("polygamma", n);
  if (Tensor order = asTensor(n); !isInteger(order.dtype()))
    fail("expected the order to be integers, but got ", order.type());
  return evaluate("polygamma", {n, x}, DType::F64, [](const Tensors &in) {
    Tensor s = maximum(in[0], 1) + 1;
    Tensor higher = alternate(s) * gamma(s) * zeta(s, in[1]);
    return where(in[0] > 0, higher, where(in[0] == 0, digamma(in[1]), NAN));
  });
}

Tensor betaln(const Operand &a, const Operand &b) {
  auto formula = [](const Tensors &in) {
    Tensor low = minimum(in[0], in[1]), high = maximum(in[0], in[1]);
    // Stirling's formula cancels the large terms before they are rounded.
    Tensor isLarge = (high >= kLarge) & (low + high >= kLarge);
    Tensor q = where(isLarge, high, kLarge), p = where(isLarge, low, kLarge);
    Tensor common =
        stirlingError(q) - stirlingError(p + q) - (q - 0.5) * log1p(p / q);
    Tensor oneLarge = gammaln(low) + p * (1 - log(p + q));
    Tensor r = maximum(p, kLarge);
    Tensor bothLarge =
        kHalfLogTwoPi - 0.5 * log(r) + stirlingError(r) - r * log1p(q / r);
    Tensor small = gammaln(low) + gammaln(where(isLarge, 1, high)) -
                   gammaln(where(isLarge, 1, low + high));
    Tensor result = where(
        isLarge, common + where(low < kLarge, oneLarge, bothLarge), small);
    return where((high == INFINITY) & (low > 0), -INFINITY, result);
  };
  auto slopes = [](const Tensors &in, const Tensor &) {
    Tensor ofSum = digamma(in[0] + in[1]);
    return Tensors{digamma(in[0]) - ofSum, digamma(in[1]) - ofSum};
  };
  return evaluate("betaln", {a, b}, DType::F64, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

Tensor multigammaln(const Operand &a, int64_t d) {
  return evaluate("multigammaln", {a}, DType::F32, [&](const Tensors &in) {
    if (d < 0)
      fail("the number of dimensions cannot be negative, but is ", d);
    auto size = static_cast<double>(d);
    return sum(gammaln(expandDims(in[0], -1) - 0.5 * arange(d)), -1) +
           size * (size - 1) / 4 * std::log(pi);
  });
}

Tensor numerics::logPoisson(const Tensor &k, const Tensor &rate) {
  Tensor isSmall = k < kLarge, n = where(isSmall, kLarge, k);
  Tensor excess = (rate - n) / n, isNear = abs(excess) < 0.5;
  Tensor logRatio =
      where(isNear, log1p(where(isNear, excess, 0)), log(rate) - log(n));
  return where(isSmall, k * log(rate) - rate - gammaln(k + 1),
               n * (logRatio - excess) - 0.5 * log(n) - kHalfLogTwoPi -
                   stirlingError(n));
}

} // namespace hop
