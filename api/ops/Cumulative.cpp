//===- Cumulative.cpp - Running reductions along an axis ------------------===//

#include "hop/cumulative.h"
#include "api/ops/Along.h"

#include <cmath>

namespace hop {

using namespace tracer;

static Tensor withInitial(const Tensor &totals, const Operand &identity,
                          const CumulativeOptions &options) {
  if (!options.includeInitial)
    return totals;
  Padding width = options.reverse ? Padding{0, 1} : Padding{1, 0};
  return pad(totals, widthsAlong(totals, options.axis, width), identity);
}

static Tensor accumulate(const Tensor &x,
                         Tensor (*combine)(const Operand &, const Operand &),
                         const Operand &identity,
                         const CumulativeOptions &options) {
  Tensor totals = associativeScan(
      x, combine,
      {.reverse = options.reverse, .axis = resolveAxis(options.axis, x)});
  return withInitial(totals, identity, options);
}

Tensor cumulativeSum(const Operand &x, const CumulativeOptions &options) {
  OpScope op("cumulativeSum", x);
  auto orient = [&](const Operand &terms) {
    return options.reverse ? flip(terms, options.axis) : asTensor(terms);
  };
  return withInitial(orient(cumsum(orient(x), options.axis)), 0, options);
}

Tensor cumprod(const Operand &x, const CumulativeOptions &options) {
  OpScope op("cumprod", x);
  Tensor input = asNumber(x);
  return convert(accumulate(asWide(input), operator*, 1, options),
                 precisionOf(input));
}

Tensor cummax(const Operand &x, const CumulativeOptions &options) {
  OpScope op("cummax", x);
  Tensor input = asReal(x);
  return accumulate(input, maximum, identityOf(max, input), options);
}

Tensor cummin(const Operand &x, const CumulativeOptions &options) {
  OpScope op("cummin", x);
  Tensor input = asReal(x);
  return accumulate(input, minimum, identityOf(min, input), options);
}

Tensor cumlogsumexp(const Operand &x, const CumulativeOptions &options) {
  OpScope op("cumlogsumexp", x);
  Tensor input = asFloat(x);
  // A narrower total would stop growing once the terms are small beside it.
  Tensor terms = astype(input, detail::infoOf(input.dtype()).accumulator);
  return convert(accumulate(terms, logaddexp, -INFINITY, options),
                 precisionOf(input));
}

} // namespace hop
