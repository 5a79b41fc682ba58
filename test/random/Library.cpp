//===- Library.cpp - Functions of the API in random programs --------------===//
//
// Sorting, FFTs and their kin are written in the API, from other ops. Each is
// traced here at the type that is wanted, and called.
//
//===----------------------------------------------------------------------===//

#include "hop/hop.h"
#include "test/random/Generator.h"

#include <algorithm>

namespace hop::test {

using Body = Tensor (*)(const Tensor &);

static int64_t width(const Tensor &x) { return x.shape().back(); }

/// A matrix made from the rows of `x`, whose eigenvalues are well apart.
static Tensor separated(const Tensor &x) {
  Tensor rows = reshape(tanh(x), {-1, width(x)});
  return matmul(transpose(rows), rows) / rows.extent(0) / width(x) +
         eye(width(x)) * (2 * arange(width(x)) + 1);
}

/// Each gives the type that it takes, whose rank is 1 or more.
const Body kAlongLastAxis[] = {
    [](const Tensor &x) { return sort(x); },
    [](const Tensor &x) {
      return x - sum(topK(x, (width(x) + 1) / 2).first, -1, true) / width(x);
    },
    [](const Tensor &x) {
      return x * cos(searchSorted(arange(9) * 0.31 - 1.2173, x));
    },
    [](const Tensor &x) { return cummax(x, {.axis = -1}); },
    [](const Tensor &x) {
      return cumprod(sin(x), {.axis = -1, .reverse = true});
    },
    [](const Tensor &x) { return tanh(cumlogsumexp(x, {.axis = -1})); },
    [](const Tensor &x) {
      return x.at({ellipsis, arange(width(x)) % 2 % width(x)})
          .max(sin(x) * 0.9);
    },
    [](const Tensor &x) {
      return irfft(pow(rfft(x), 2), {.lengths = {width(x)}}) / width(x);
    },
    [](const Tensor &x) {
      std::vector<Padding> widths(x.rank());
      widths.back().before = 2;
      return maxPool(pad(x, widths, PadMode::Reflect), {3}, {.stride = {1}});
    },
    [](const Tensor &x) {
      return x + hop::random::normal(hop::random::key(7), x.shape(), x.dtype());
    },
    [](const Tensor &x) {
      return gammaln(tanh(x) + 1.5) + digamma(sin(x) + 2);
    },
    [](const Tensor &x) { return erfinv(0.9 * tanh(x)); }};

const Body kOnSmallMatrices[] = {
    [](const Tensor &x) { return matmul(x, inv(separated(x))); },
    [](const Tensor &x) {
      return matmul(x, pow(eigh(separated(x)).vectors, 2));
    },
    [](const Tensor &x) { return matmul(x, pow(qr(separated(x)).q, 2)); }};

Generator::Attempt Generator::makeLibraryCall(const Type &type, int fuel) {
  constexpr int64_t kSmallMatrix = 8, kMostElements = 5000;
  if (type.dtype != real || type.rank() == 0 ||
      std::ranges::min(type.shape) < 1 || countElements(type) > kMostElements ||
      (keepsRowsApart && type.shape.back() == batch))
    return std::nullopt;
  auto pick = [&](std::span<const Body> bodies) {
    return bodies[random.next() % bodies.size()];
  };
  bool isMatrix = type.shape.back() <= kSmallMatrix && random.chance(0.2);
  Body body = isMatrix ? pick(kOnSmallMatrices) : pick(kAlongLastAxis);
  std::string name = writer.addFunction(trace(body, type).str());
  Value input = make(type, fuel);
  return writer.apply(cat("func.call ", name, '(', input.name, ')'), {input},
                      type, input.scale * input.scale + 2);
}

} // namespace hop::test
