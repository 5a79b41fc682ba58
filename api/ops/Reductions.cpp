//===- Reductions.cpp - Ops that work along axes --------------------------===//

#include "api/tracer/Promotion.h"
#include "api/tracer/Shapes.h"
#include "dialects/hop/Marks.h"
#include "hop/control_flow.h"
#include "hop/ops.h"

#include <cmath>

namespace hop {

using namespace tracer;
using mlir::hop::ReduceKind;

/// Wraps a reduction of `input`, and puts the reduced axes back if asked to.
static Tensor wrapReduced(Value reduced, const Tensor &input, const Dims &dims,
                          bool keepDims) {
  if (keepDims) {
    Shape shape = input.shape();
    for (int64_t dim : dims)
      shape[dim] = 1;
    reduced = builder().reshape(reduced, shape);
  }
  return wrap(reduced, input.isWeak());
}

/// As in NumPy, bools and integers of under 32 bits are totalled in 64.
static Tensor asTerms(const Operand &x) {
  Tensor terms = asNumber(x);
  if (!isInteger(terms.dtype()))
    return terms;
  return convert(terms,
                 {detail::infoOf(terms.dtype()).accumulator, terms.isWeak()});
}

/// The IR multiplies only real numbers together.
static Tensor complexProduct(Tensor factors, const Dims &dims) {
  auto step = [](const Tensor &product, const Tensor &factor) {
    return std::pair{product * factor, none};
  };
  for (int64_t dim : llvm::reverse(dims)) {
    Extents rest = extentsOf(factors);
    rest.erase(rest.begin() + dim);
    factors =
        scan(ones(rest, factors.dtype()), factors, step, {.axis = dim}).first;
  }
  return factors;
}

static Tensor reduce(std::string_view name, ReduceKind kind, const Operand &x,
                     const Axes &axes, bool keepDims) {
  OpScope op(name, x);
  bool isArithmetic = kind == ReduceKind::Sum || kind == ReduceKind::Prod;
  Tensor input = isArithmetic ? asTerms(x) : asReal(x);
  Dims dims = resolveAxes(axes, input);
  if (kind == ReduceKind::Prod && isComplex(input.dtype()))
    return wrapReduced(valueOf(complexProduct(input, dims)), input, dims,
                       keepDims);
  return wrapReduced(builder().reduce(kind, valueOf(input), dims), input, dims,
                     keepDims);
}

Tensor sum(const Operand &x, const Axes &axes, bool keepDims) {
  return reduce("sum", ReduceKind::Sum, x, axes, keepDims);
}
Tensor prod(const Operand &x, const Axes &axes, bool keepDims) {
  return reduce("prod", ReduceKind::Prod, x, axes, keepDims);
}
Tensor max(const Operand &x, const Axes &axes, bool keepDims) {
  return reduce("max", ReduceKind::Max, x, axes, keepDims);
}
Tensor min(const Operand &x, const Axes &axes, bool keepDims) {
  return reduce("min", ReduceKind::Min, x, axes, keepDims);
}

Tensor any(const Operand &x, const Axes &axes, bool keepDims) {
  OpScope op("any", x);
  return max(astype(x, DType::Bool), axes, keepDims);
}

Tensor all(const Operand &x, const Axes &axes, bool keepDims) {
  OpScope op("all", x);
  return min(astype(x, DType::Bool), axes, keepDims);
}

/// The number of elements that a reduction along `axes` makes into one.
static Tensor countAlong(const Tensor &input, const Axes &axes) {
  int64_t count = 1;
  Tensors varying;
  for (int64_t dim : resolveAxes(axes, input)) {
    if (input.shape()[dim] == dynamic)
      varying.push_back(asTensor(input.extent(dim)));
    else
      count *= input.shape()[dim];
  }
  Tensor total = asTensor(count);
  for (const Tensor &extent : varying)
    total *= extent;
  return total;
}

Tensor mean(const Operand &x, const Axes &axes, bool keepDims) {
  OpScope op("mean", x);
  Tensor input = asInexact(x);
  return convert(sum(asWide(input), axes, keepDims) / countAlong(input, axes),
                 precisionOf(input));
}

/// An f64 holds the square of any f32, and a mean that is exact enough to
/// subtract from values that differ only in their last bits.
static Tensor varianceAsF64(const Tensor &input, const Axes &axes,
                            bool keepDims, const Operand &ddof) {
  if (isComplex(input.dtype()))
    return varianceAsF64(real(input), axes, keepDims, ddof) +
           varianceAsF64(imag(input), axes, keepDims, ddof);
  Tensor wide = astype(input, DType::F64), lost = astype(ddof, DType::F64);
  if (lost.rank() != 0)
    fail("expected ddof to be of rank 0, but got ", asTensor(ddof).type());
  Tensor distance = wide - mean(wide, axes, /*keepDims=*/true);
  return sum(distance * distance, axes, keepDims) /
         maximum(countAlong(input, axes) - lost, 0);
}

Tensor var(const Operand &x, const Axes &axes, bool keepDims,
           const Operand &ddof) {
  OpScope op("var", x);
  Tensor input = asInexact(x);
  return convert(varianceAsF64(input, axes, keepDims, ddof),
                 precisionOf(real(input)));
}

Tensor stddev(const Operand &x, const Axes &axes, bool keepDims,
              const Operand &ddof) {
  OpScope op("stddev", x);
  Tensor input = asInexact(x);
  Tensor variance = varianceAsF64(input, axes, keepDims, ddof);
  Tensor isFlat = variance == 0;
  return convert(where(isFlat, 0, sqrt(where(isFlat, 1, variance))),
                 precisionOf(real(input)));
}

static Tensor findExtreme(std::string_view name, ReduceKind kind,
                          const Operand &x, std::optional<int64_t> axis,
                          bool keepDims) {
  OpScope op(name, x);
  Tensor input = asReal(x);
  Dims dims = resolveAxes(axis ? Axes(*axis) : Axes(), input);
  if (llvm::any_of(dims, [&](int64_t dim) { return input.shape()[dim] == 0; }))
    fail("a ", input.type(), " has no element to choose");
  Value elements = valueOf(input);
  auto type =
      llvm::cast<mlir::ShapedType>(mlir::hop::reducedType(elements, dims));
  Value positions = mlir::hop::ArgReduceOp::create(
      builder(), type.clone(builder().getI64Type()), kind, elements, dims);
  return wrap(valueOf(wrapReduced(positions, input, dims, keepDims)),
              /*isWeak=*/false);
}

Tensor argmax(const Operand &x, std::optional<int64_t> axis, bool keepDims) {
  return findExtreme("argmax", ReduceKind::Max, x, axis, keepDims);
}

Tensor argmin(const Operand &x, std::optional<int64_t> axis, bool keepDims) {
  return findExtreme("argmin", ReduceKind::Min, x, axis, keepDims);
}

Tensor cumsum(const Operand &x, std::optional<int64_t> axis) {
  OpScope op("cumsum", x);
  Tensor input = asTerms(x);
  if (!axis)
    return cumsum(reshape(input, {-1}), 0);
  Extents slice = extentsOf(input);
  slice.erase(slice.begin() + resolveAxis(*axis, input));
  // Each step rounds, so the total is kept wider than what it gives out.
  Precision given = precisionOf(input);
  Precision kept{detail::infoOf(given.dtype).accumulator, /*isWeak=*/false};
  auto step = [&](const Tensor &total, const Tensor &term) {
    Tensor next = total + convert(term, kept);
    return std::pair{next, convert(next, given)};
  };
  Tensor zero = full(slice, convert(asTensor(0), kept));
  auto [total, sums] = scan(zero, input, step, {.axis = *axis});
  mlir::hop::markAssociative(valueOf(total).getDefiningOp(),
                             kept.dtype == given.dtype ? 1 : 0);
  return sums;
}

Tensor logsumexp(const Operand &x, const Axes &axes, bool keepDims) {
  OpScope op("logsumexp", x);
  Tensor input = asFloat(x);
  Dims dims = resolveAxes(axes, input);
  if (dims.empty())
    return input;
  Value terms = valueOf(input);
  return wrapReduced(
      mlir::hop::LogSumExpOp::create(
          builder(), mlir::hop::reducedType(terms, dims), terms, dims),
      input, dims, keepDims);
}

/// Moves the largest term to 0, where `exp` cannot overflow. A softmax does not
/// depend on the shift, so neither does its gradient.
static Tensor shifted(const Operand &x, const Axes &axes) {
  Tensor input = asWide(asFloat(x));
  Tensor peak = max(stopGradient(input), axes, /*keepDims=*/true);
  return input - where(peak == -INFINITY, 0, peak);
}

/// The sum of `weights`, or 1 where all are 0.
static Tensor normalizer(const Tensor &weights, const Axes &axes) {
  Tensor total = sum(weights, axes, /*keepDims=*/true);
  return where(total == 0, 1, total);
}

Tensor softmax(const Operand &x, const Axes &axes) {
  OpScope op("softmax", x);
  Tensor weights = exp(shifted(x, axes));
  return convert(weights / normalizer(weights, axes), precisionOf(asFloat(x)));
}

Tensor logSoftmax(const Operand &x, const Axes &axes) {
  OpScope op("logSoftmax", x);
  Tensor logits = shifted(x, axes);
  return convert(logits - log(normalizer(exp(logits), axes)),
                 precisionOf(asFloat(x)));
}

} // namespace hop
