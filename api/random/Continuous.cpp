//===- Continuous.cpp - Samplers that invert a distribution function ------===//

#include "api/random/Draw.h"
#include "hop/linalg.h"
#include "hop/special.h"

#include <numbers>

namespace hop::random {

using namespace numerics;
using namespace tracer;

Tensor uniform(const Operand &key, const Extents &shape, OptionalDType dtype,
               const Operand &low, const Operand &high) {
  Draw draw("random::uniform", key, shape, dtype, {low, high});
  const Tensor &start = draw.parameters[0];
  Tensor width = draw.parameters[1] - start;
  Tensor fractions = drawFractions(draw.key, draw.shape, draw.precision.dtype);
  return draw.finish(mulAdd(fractions, where(width < 0, 0, width), start));
}

/// Strictly between -1 and 1, and never 0.
static Tensor drawSigned(const Draw &draw, DType dtype) {
  return mulAdd(drawFractions(draw.key, draw.shape, dtype), 2,
                getEpsilon(dtype) / 2 - 1);
}

Tensor normal(const Operand &key, const Extents &shape, OptionalDType dtype) {
  if (dtype && isComplex(*dtype)) {
    OpScope op("random::normal", key);
    auto part = [&](int number) {
      return normal(foldIn(key, number), shape, realTypeOf(*dtype)) *
             (std::numbers::sqrt2 / 2);
    };
    Tensor re = part(0), im = part(1);
    return makeComplex(re, im);
  }
  Draw draw("random::normal", key, shape, dtype);
  Tensor u = drawSigned(draw, draw.precision.dtype);
  return draw.finish(std::numbers::sqrt2 * u * erfinvOverX(u));
}

/// The quantile `u` of the normal distribution between `start` and `end`.
static Tensor getTruncatedQuantile(const Tensor &u, const Tensor &start,
                                   const Tensor &end) {
  // Probabilities have many more digits near 0 than near 1.
  Tensor side = where(start > -end, -1.0, 1.0);
  Tensor first = ndtr(side * start), mass = ndtr(side * end) - first;
  // Here they would underflow, and x exp(-x^2 / 2) serves as the density.
  constexpr double kFar = 36;
  Tensor gap = maximum(start, -end), isFar = gap > kFar;
  Tensor inner = where(isFar, gap, kFar), width = clip(end - start, 0, 2);
  Tensor share = expm1(-width * (inner + 0.5 * width));
  Tensor far = sqrt(inner * inner - 2 * log1p(u * share));
  return side *
         where(isFar, -far, ndtri(where(isFar, 0.5, mulAdd(u, mass, first))));
}

Tensor truncatedNormal(const Operand &key, const Operand &low,
                       const Operand &high, const Extents &shape,
                       OptionalDType dtype) {
  Draw draw("random::truncatedNormal", key, shape, dtype, {low, high});
  Tensor start = astype(draw.parameters[0], DType::F64);
  Tensor end = astype(draw.parameters[1], DType::F64);
  Tensor u = drawOpenFractions(draw.key, draw.shape, draw.working);
  Tensor samples = draw.finish(
      where(start <= end, getTruncatedQuantile(u, start, end), NAN));
  // Rounding must not reach a bound. That takes nothing from the derivative.
  Tensor lowest = stopGradient(draw.finish(start)),
         highest = stopGradient(draw.finish(end));
  Tensor fixed = stopGradient(samples);
  return clip(fixed, nextafter(lowest, highest), nextafter(highest, lowest)) +
         (samples - fixed);
}

Tensor exponential(const Operand &key, const Extents &shape,
                   OptionalDType dtype) {
  Draw draw("random::exponential", key, shape, dtype);
  return draw.finish(abs(portableLog(1 - draw.uniform())));
}

/// Like `draw.uniform()`, but with a small number in place of 0.
static Tensor drawPositive(const Draw &draw) {
  return maximum(draw.uniform(), getEpsilon(draw.working) / 2);
}

Tensor gumbel(const Operand &key, const Extents &shape, OptionalDType dtype) {
  Draw draw("random::gumbel", key, shape, dtype);
  return draw.finish(-portableLog(-portableLog(drawPositive(draw))));
}

Tensor laplace(const Operand &key, const Extents &shape, OptionalDType dtype) {
  Draw draw("random::laplace", key, shape, dtype);
  Tensor u = drawSigned(draw, draw.working);
  return draw.finish(copysign(portableLog(1 - abs(u)), -u));
}

Tensor logistic(const Operand &key, const Extents &shape, OptionalDType dtype) {
  Draw draw("random::logistic", key, shape, dtype);
  Tensor u = drawPositive(draw);
  return draw.finish(portableLog(u / (1 - u)));
}

Tensor cauchy(const Operand &key, const Extents &shape, OptionalDType dtype) {
  Draw draw("random::cauchy", key, shape, dtype);
  return draw.finish(tan(std::numbers::pi * (drawPositive(draw) - 0.5)));
}

/// An L for which L Lᵀ is `covariance`.
static Tensor factorise(const Tensor &covariance, Factor factor) {
  if (factor == Factor::Cholesky)
    return cholesky(covariance);
  auto [values, vectors] = eigh(covariance);
  return vectors * expandDims(sqrt(maximum(values, 0)), -2);
}

Tensor multivariateNormal(const Operand &key, const Operand &mean,
                          const Operand &covariance, const Extents &shape,
                          OptionalDType dtype, Factor factor) {
  OpScope op("random::multivariateNormal", key);
  Tensors both = promoteAll({asFloat(mean), asFloat(covariance)});
  Extents ofMean = extentsOf(both[0]), ofCovariance = extentsOf(both[1]);
  if (ofMean.empty() || ofCovariance.size() < 2 ||
      ofCovariance.back().size != ofMean.back().size ||
      ofCovariance.end()[-2].size != ofMean.back().size)
    fail("expected a mean [..., n] and a covariance [..., n, n], but got ",
         both[0].type(), " and ", both[1].type());
  Extents whole = chooseShape(
      shape, {Extents(ofMean.begin(), ofMean.end() - 1),
              Extents(ofCovariance.begin(), ofCovariance.end() - 2)});
  whole.push_back(ofMean.back());

  Draw draw(op.name, key, whole, dtype, {both[0]});
  Tensor root = factorise(astype(both[1], draw.working), factor);
  Tensor noise = normal(key, whole, draw.working);
  return draw.finish(draw.parameters[0] +
                     (root.rank() == 2
                          ? matmul(noise, transpose(root))
                          : sum(root * expandDims(noise, -2), -1)));
}

} // namespace hop::random
