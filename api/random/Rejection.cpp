//===- Rejection.cpp - Samplers that try until they succeed ---------------===//
//
// All elements try at once, each round with a new key, until the last has
// succeeded. An element keeps its first success, so it does not depend on how
// long the others take.
//
// The gamma sampler is Marsaglia and Tsang's (2000). The Poisson and binomial
// samplers are Hörmann's transformed rejection (1993), with his constants.
//
//===----------------------------------------------------------------------===//

#include "api/random/Draw.h"
#include "hop/control_flow.h"

namespace hop::random {

using namespace numerics;
using namespace tracer;

/// Gives candidates, and which of them succeed, from two keys.
using Attempt = llvm::function_ref<std::pair<Tensor, Tensor>(const Tensor &,
                                                             const Tensor &)>;

/// `start`, with a successful candidate wherever `isWanted`.
static Tensor repeatUntilAccepted(const Tensor &key, const Tensor &start,
                                  const Tensor &isWanted, Attempt attempt) {
  using State = std::array<Tensor, 3>;
  auto tryAgain = [&](const State &state) {
    const auto &[samples, isPending, round] = state;
    auto [candidates, isAccepted] =
        attempt(foldIn(key, 2 * round), foldIn(key, 2 * round + 1));
    return State{where(isPending & isAccepted, candidates, samples),
                 isPending & !isAccepted, round + 1};
  };
  return whileLoop(
      State{start, isWanted, asTensor(0)},
      [](const State &state) { return any(state[1]); }, tryAgain)[0];
}

//===----------------------------------------------------------------------===//
// The gamma distribution, and those that are made from it
//===----------------------------------------------------------------------===//

namespace {

/// The samples are `scale * exp(exponent)`, which keeps the digits both of
/// large ones and of those that would underflow.
struct GammaSamples {
  Tensor scale, exponent;

  Tensor getValues() const { return scale * exp(exponent); }
  Tensor getLogarithms() const { return log(scale) + exponent; }
};

} // namespace

static GammaSamples drawGamma(const Tensor &key, const Tensor &shapes) {
  // Below 1, it draws for a + 1 and multiplies by a uniform to the power 1 / a.
  auto getScale = [](const Tensor &a) {
    return where(a < 1, a + 1, a) - 1.0 / 3;
  };
  auto formula = [&](const Tensors &in) {
    const Tensor &a = in[0], &ownKey = in[1];
    Extents shape = extentsOf(a);
    Tensor scale = getScale(a), spread = rsqrt(9 * scale);
    auto attempt = [&](const Tensor &first, const Tensor &second) {
      Tensor x = normal(first, shape, a.dtype()), e = maximum(spread * x, -1);
      Tensor exponent = 3 * log1p(e);
      Tensor logChance =
          0.5 * x * x + scale * (exponent - e * (3 + e * (3 + e)));
      return std::pair{exponent,
                       -exponential(second, shape, a.dtype()) < logChance};
    };
    Tensor exponent = repeatUntilAccepted(foldIn(ownKey, 0), zerosLike(a),
                                          (a >= 0) & (a < 1e30), attempt);
    Tensor shrinkage =
        portableLog(drawOpenFractions(foldIn(ownKey, 1), shape, a.dtype())) / a;
    return where(a < 0, NAN, exponent + where(a < 1, shrinkage, 0));
  };
  auto slopes = [&](const Tensors &in, const Tensor &exponent) {
    Tensor logScale = log(getScale(stopGradient(in[0])));
    return Tensors{getSlopeOfLogQuantile(in[0], logScale + exponent)};
  };
  return {getScale(stopGradient(shapes)),
          withSlopes({shapes, key}, formula, slopes)};
}

Tensor gamma(const Operand &key, const Operand &a, const Extents &shape,
             OptionalDType dtype) {
  Draw draw("random::gamma", key, shape, dtype, {a});
  return draw.finish(drawGamma(draw.key, draw.parameters[0]).getValues());
}

Tensor logGamma(const Operand &key, const Operand &a, const Extents &shape,
                OptionalDType dtype) {
  Draw draw("random::logGamma", key, shape, dtype, {a});
  return draw.finish(drawGamma(draw.key, draw.parameters[0]).getLogarithms());
}

Tensor beta(const Operand &key, const Operand &a, const Operand &b,
            const Extents &shape, OptionalDType dtype) {
  Draw draw("random::beta", key, shape, dtype, {a, b});
  Tensor both = drawGamma(draw.key, stack(draw.parameters)).getLogarithms();
  return draw.finish(sigmoid(both[0] - both[1]));
}

Tensor dirichlet(const Operand &key, const Operand &alpha, const Extents &shape,
                 OptionalDType dtype) {
  OpScope op("random::dirichlet", key);
  Extents batch = extentsOf(asTensor(alpha));
  if (batch.empty())
    fail("expected alpha to have at least one axis, but got ",
         asTensor(alpha).type());
  Extents whole = chooseShape(shape, {Extents(batch.begin(), batch.end() - 1)});
  whole.push_back(batch.back());
  Draw draw(op.name, key, whole, dtype, {alpha});
  return draw.finish(
      softmax(drawGamma(draw.key, draw.parameters[0]).getLogarithms()));
}

Tensor chiSquare(const Operand &key, const Operand &degrees,
                 const Extents &shape, OptionalDType dtype) {
  Draw draw("random::chiSquare", key, shape, dtype, {degrees});
  return draw.finish(2 *
                     drawGamma(draw.key, 0.5 * draw.parameters[0]).getValues());
}

Tensor studentT(const Operand &key, const Operand &degrees,
                const Extents &shape, OptionalDType dtype) {
  Draw draw("random::studentT", key, shape, dtype, {degrees});
  // Infinitely many degrees give the normal distribution.
  Tensor half = minimum(0.5 * draw.parameters[0], 1e30);
  auto [scale, exponent] = drawGamma(foldIn(draw.key, 1), half);
  return draw.finish(normal(foldIn(draw.key, 0), draw.shape, draw.working) *
                     sqrt(half / scale) * exp(-0.5 * exponent));
}

//===----------------------------------------------------------------------===//
// Counts
//===----------------------------------------------------------------------===//

/// The least mean for which transformed rejection holds.
constexpr double kLargeMean = 10;

/// Draws a small count by adding up its probabilities. `getRatio(k)` is that of
/// k over that of k - 1.
static Tensor countUp(const Tensor &key, const Tensor &chanceOfZero,
                      llvm::function_ref<Tensor(const Tensor &)> getRatio) {
  using State = std::array<Tensor, 3>;
  auto goesOn = [](const State &state) {
    // Rounding may leave a little that no term takes away.
    return (state[2] >= state[1]) & (state[1] > 1e-20);
  };
  auto advance = [&](const State &state) {
    const auto &[count, chance, rest] = state;
    Tensor isPending = goesOn(state), next = chance * getRatio(count + 1);
    return State{count + (isPending & (next > 0)), where(isPending, next, 0),
                 rest - chance};
  };
  State start{zerosLike(chanceOfZero), chanceOfZero,
              drawFractions(key, extentsOf(chanceOfZero), DType::F64)};
  return whileLoop(
      start, [&](const State &state) { return any(goesOn(state)); },
      advance)[0];
}

namespace {

/// A count is proposed as floor((2 a / (0.5 - |u|) + b) u + centre).
struct Hat {
  Tensor a, b, centre, height;
};

} // namespace

static Tensor
drawUnderHat(const Tensor &key, const Tensor &start, const Tensor &isWanted,
             const Hat &hat, const Tensor &most,
             llvm::function_ref<Tensor(const Tensor &)> getLogChance) {
  Extents shape = extentsOf(start);
  auto attempt = [&](const Tensor &first, const Tensor &second) {
    Tensor u = drawOpenFractions(first, shape, DType::F64) - 0.5;
    Tensor v = drawOpenFractions(second, shape, DType::F64), gap = 0.5 - abs(u);
    Tensor count = floor((2 * hat.a / gap + hat.b) * u + hat.centre);
    Tensor inRange = clip(count, 0, most);
    Tensor level = log(v * hat.height / (hat.a / (gap * gap) + hat.b));
    // A NaN must end the loop too.
    return std::pair{
        count, !((abs(count - inRange) > 0) | (level > getLogChance(inRange)))};
  };
  return repeatUntilAccepted(key, start, isWanted, attempt);
}

Tensor poisson(const Operand &key, const Operand &rate, const Extents &shape,
               OptionalDType dtype) {
  Draw draw("random::poisson", key, shape, DType::F64, {rate});
  Tensor mean = stopGradient(draw.parameters[0]);
  Tensor isLarge = (mean >= kLargeMean) & isfinite(mean);
  Tensor small = where(mean < kLargeMean, maximum(mean, 0), 0),
         large = where(isLarge, mean, kLargeMean);
  Tensor counts = countUp(foldIn(draw.key, 0), exp(-small),
                          [&](const Tensor &k) { return small / k; });

  Tensor b = 0.931 + 2.53 * sqrt(large);
  Hat hat{-0.059 + 0.02483 * b, b, large + 0.43, 1.1239 + 1.1328 / (b - 3.4)};
  counts = drawUnderHat(foldIn(draw.key, 1), counts, isLarge, hat,
                        asTensor(INFINITY),
                        [&](const Tensor &k) { return logPoisson(k, large); });
  counts = where(mean >= 0, where(isinf(mean), mean, counts), -1);
  return convert(counts, {dtype.value_or(DType::I64), !dtype});
}

Tensor binomial(const Operand &key, const Operand &n, const Operand &p,
                const Extents &shape, OptionalDType dtype) {
  Draw result("random::binomial", key, shape, dtype, {n, p});
  Draw draw(result.op.name, key, shape, DType::F64, {n, p});
  Tensor given = floor(stopGradient(draw.parameters[0])),
         chance = stopGradient(draw.parameters[1]);
  Tensor isValid = (given >= 0) & (chance >= 0) & (chance <= 1),
         isFinite = isValid & isfinite(given);
  // It counts whichever of successes and failures is rarer.
  Tensor trials = where(isFinite, given, 0),
         rare = where(isFinite, minimum(chance, 1 - chance), 0);
  Tensor isLarge = trials * rare >= kLargeMean, odds = rare / (1 - rare);
  Tensor counts = countUp(
      foldIn(draw.key, 0), exp(where(isLarge, 0, trials) * log1p(-rare)),
      [&](const Tensor &k) { return odds * (trials + 1 - k) / k; });

  Tensor size = where(isLarge, trials, 2 * kLargeMean),
         q = where(isLarge, rare, 0.5);
  Tensor spread = sqrt(size * q * (1 - q)), b = 1.15 + 2.53 * spread;
  Hat hat{-0.0873 + 0.0248 * b + 0.01 * q, b, size * q + 0.5,
          (2.83 + 5.1 / b) * spread};
  auto getLogWeight = [&](const Tensor &k) {
    return logPoisson(k, size * q) + logPoisson(size - k, size * (1 - q));
  };
  Tensor peak = getLogWeight(floor((size + 1) * q));
  counts =
      drawUnderHat(foldIn(draw.key, 1), counts, isLarge, hat, size,
                   [&](const Tensor &k) { return getLogWeight(k) - peak; });
  counts = where(chance > 0.5, trials - counts, counts);
  return result.finish(where(isFinite, counts,
                             where(isValid, where(chance > 0, given, 0), NAN)));
}

} // namespace hop::random
