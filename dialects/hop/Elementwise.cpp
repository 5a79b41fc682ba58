//===- Elementwise.cpp - The elementwise ops that Hop supports ------------===//
//
// An f32 op computes in f64 and rounds. That is exact for + - * / and sqrt, and
// within an ulp for the rest. Where upstream leaves a result undefined, as for
// `x / 0`, this file defines it.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/Elementwise.h"
#include "dialects/hop/Threefry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringMap.h"

#include <cmath>

namespace mlir::hop {
namespace {

/// An op's operands, which can be read as floats or as either kind of integer.
struct Operands {
  const Scalar *values;
  /// The types of the last operand and of the result.
  DType from, to;
  /// Which comparison a `cmpf` or a `cmpi` makes.
  uint64_t predicate;

  double f(int i) const { return toDouble(values[i], from); }
  int64_t s(int i) const { return values[i]; }
  uint64_t u(int i) const { return toUnsigned(values[i], from); }
  unsigned width() const { return bitWidthOf(from); }

  /// Rounds or wraps `value` to the result's type.
  template <typename Number>
  Scalar give(Number value) const {
    if constexpr (std::is_floating_point_v<Number>)
      return roundTo(value, to);
    else
      return wrap(value, to);
  }
};

using Rule = Scalar (*)(const Operands &);

} // namespace

/// IEEE 754's maximum: NaN wins, and +0 is above -0.
static double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return a + b;
  return a > b || (a == b && !std::signbit(a)) ? a : b;
}
static double minimum(double a, double b) { return -maximum(-a, -b); }

static double sigmoid(double x) {
  double small = std::exp(-std::fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

static double fusedMultiplyAdd(const Operands &x) {
  if (x.from == DType::F32)
    return std::fmaf(static_cast<float>(x.f(0)), static_cast<float>(x.f(1)),
                     static_cast<float>(x.f(2)));
  return std::fma(x.f(0), x.f(1), x.f(2));
}

/// Rounds toward zero, or with `toward` at -1 or 1, down or up.
static uint64_t divide(int64_t a, int64_t b, int toward) {
  if (b == 0)
    return -1;
  if (b == -1)
    return -static_cast<uint64_t>(a);
  int sign = (a < 0) == (b < 0) ? 1 : -1;
  return a / b + (a % b != 0 && sign == toward ? toward : 0);
}

static int64_t remainder(int64_t a, int64_t b) {
  if (b == 0)
    return a;
  return b == -1 ? 0 : a % b;
}

static int64_t saturateSigned(double x, unsigned width) {
  double limit = std::ldexp(1, static_cast<int>(width) - 1);
  if (x >= limit)
    return llvm::maxIntN(width);
  if (x <= -limit)
    return llvm::minIntN(width);
  return std::isnan(x) ? 0 : static_cast<int64_t>(x);
}

static uint64_t saturateUnsigned(double x, unsigned width) {
  if (x >= std::ldexp(1, static_cast<int>(width)))
    return UINT64_MAX;
  return x > 0 ? static_cast<uint64_t>(x) : 0;
}

static uint64_t encipher(uint64_t key, uint64_t counter) {
  auto [high, low] =
      threefry<uint32_t>({llvm::Hi_32(key), llvm::Lo_32(key)},
                         {llvm::Hi_32(counter), llvm::Lo_32(counter)});
  return llvm::Make_64(high, low);
}

static bool compareFloats(const Operands &x) {
  return arith::applyCmpPredicate(
      static_cast<arith::CmpFPredicate>(x.predicate), APFloat(x.f(0)),
      APFloat(x.f(1)));
}

static bool compareIntegers(const Operands &x) {
  return arith::applyCmpPredicate(
      static_cast<arith::CmpIPredicate>(x.predicate), APInt(x.width(), x.u(0)),
      APInt(x.width(), x.u(1)));
}

static const llvm::StringMap<Rule> &getRules() {
#define BITS(expression) [](const Operands &x) -> Scalar { return expression; }
#define GIVE(expression) BITS(x.give(expression))
  static const llvm::StringMap<Rule> rules = {
      {"arith.addf", GIVE(x.f(0) + x.f(1))},
      {"arith.subf", GIVE(x.f(0) - x.f(1))},
      {"arith.mulf", GIVE(x.f(0) * x.f(1))},
      {"arith.divf", GIVE(x.f(0) / x.f(1))},
      {"arith.remf", GIVE(std::fmod(x.f(0), x.f(1)))},
      {"arith.negf", GIVE(-x.f(0))},
      {"arith.maximumf", GIVE(maximum(x.f(0), x.f(1)))},
      {"arith.minimumf", GIVE(minimum(x.f(0), x.f(1)))},
      {"arith.maxnumf", GIVE(std::fmax(x.f(0), x.f(1)))},
      {"arith.minnumf", GIVE(std::fmin(x.f(0), x.f(1)))},
      {"arith.cmpf", GIVE(compareFloats(x))},

      {"arith.addi", GIVE(x.u(0) + x.u(1))},
      {"arith.subi", GIVE(x.u(0) - x.u(1))},
      {"arith.muli", GIVE(x.u(0) * x.u(1))},
      {"arith.divsi", GIVE(divide(x.s(0), x.s(1), 0))},
      {"arith.floordivsi", GIVE(divide(x.s(0), x.s(1), -1))},
      {"arith.ceildivsi", GIVE(divide(x.s(0), x.s(1), 1))},
      {"arith.divui", GIVE(x.u(1) == 0 ? UINT64_MAX : x.u(0) / x.u(1))},
      {"arith.remsi", GIVE(remainder(x.s(0), x.s(1)))},
      {"arith.remui", GIVE(x.u(1) == 0 ? x.u(0) : x.u(0) % x.u(1))},
      {"arith.maxsi", GIVE(std::max(x.s(0), x.s(1)))},
      {"arith.minsi", GIVE(std::min(x.s(0), x.s(1)))},
      {"arith.maxui", GIVE(std::max(x.u(0), x.u(1)))},
      {"arith.minui", GIVE(std::min(x.u(0), x.u(1)))},
      {"arith.andi", GIVE(x.u(0) & x.u(1))},
      {"arith.ori", GIVE(x.u(0) | x.u(1))},
      {"arith.xori", GIVE(x.u(0) ^ x.u(1))},
      {"arith.shli", GIVE(x.u(1) < x.width() ? x.u(0) << x.u(1) : 0)},
      {"arith.shrui", GIVE(x.u(1) < x.width() ? x.u(0) >> x.u(1) : 0)},
      {"arith.shrsi", GIVE(x.s(0) >> std::min<uint64_t>(x.u(1), 63))},
      {"arith.cmpi", GIVE(compareIntegers(x))},

      {"arith.select", BITS(x.values[x.s(0) != 0 ? 1 : 2])},
      {"arith.bitcast", BITS(x.values[0])},
      {"arith.extf", GIVE(x.f(0))},
      {"arith.truncf", GIVE(x.f(0))},
      {"arith.sitofp", BITS(roundTo(x.s(0), x.to))},
      {"arith.uitofp", BITS(roundTo(x.u(0), x.to))},
      {"arith.fptosi", GIVE(saturateSigned(x.f(0), bitWidthOf(x.to)))},
      {"arith.fptoui", GIVE(saturateUnsigned(x.f(0), bitWidthOf(x.to)))},
      {"arith.extsi", GIVE(x.s(0))},
      {"arith.extui", GIVE(x.u(0))},
      {"arith.trunci", GIVE(x.u(0))},
      {"arith.index_cast", GIVE(x.s(0))},

      {"math.absf", GIVE(std::fabs(x.f(0)))},
      {"math.absi", GIVE(x.s(0) < 0 ? -x.u(0) : x.u(0))},
      {"math.exp", GIVE(std::exp(x.f(0)))},
      {"math.exp2", GIVE(std::exp2(x.f(0)))},
      {"math.expm1", GIVE(std::expm1(x.f(0)))},
      {"math.log", GIVE(std::log(x.f(0)))},
      {"math.log2", GIVE(std::log2(x.f(0)))},
      {"math.log10", GIVE(std::log10(x.f(0)))},
      {"math.log1p", GIVE(std::log1p(x.f(0)))},
      {"math.sqrt", GIVE(std::sqrt(x.f(0)))},
      {"math.rsqrt", GIVE(1 / std::sqrt(x.f(0)))},
      {"math.cbrt", GIVE(std::cbrt(x.f(0)))},
      {"math.sin", GIVE(std::sin(x.f(0)))},
      {"math.cos", GIVE(std::cos(x.f(0)))},
      {"math.tan", GIVE(std::tan(x.f(0)))},
      {"math.asin", GIVE(std::asin(x.f(0)))},
      {"math.acos", GIVE(std::acos(x.f(0)))},
      {"math.atan", GIVE(std::atan(x.f(0)))},
      {"math.atan2", GIVE(std::atan2(x.f(0), x.f(1)))},
      {"math.sinh", GIVE(std::sinh(x.f(0)))},
      {"math.cosh", GIVE(std::cosh(x.f(0)))},
      {"math.tanh", GIVE(std::tanh(x.f(0)))},
      {"math.asinh", GIVE(std::asinh(x.f(0)))},
      {"math.acosh", GIVE(std::acosh(x.f(0)))},
      {"math.atanh", GIVE(std::atanh(x.f(0)))},
      {"math.erf", GIVE(std::erf(x.f(0)))},
      {"math.erfc", GIVE(std::erfc(x.f(0)))},
      {"math.floor", GIVE(std::floor(x.f(0)))},
      {"math.ceil", GIVE(std::ceil(x.f(0)))},
      {"math.round", GIVE(std::round(x.f(0)))},
      {"math.roundeven", GIVE(std::nearbyint(x.f(0)))},
      {"math.trunc", GIVE(std::trunc(x.f(0)))},
      {"math.powf", GIVE(std::pow(x.f(0), x.f(1)))},
      {"math.copysign", GIVE(std::copysign(x.f(0), x.f(1)))},
      {"math.fma", GIVE(fusedMultiplyAdd(x))},
      {"math.isnan", GIVE(std::isnan(x.f(0)))},
      {"math.isinf", GIVE(std::isinf(x.f(0)))},
      {"math.isfinite", GIVE(std::isfinite(x.f(0)))},
      {"hop.sigmoid", GIVE(sigmoid(x.f(0)))},
      {"hop.threefry", GIVE(encipher(x.u(0), x.u(1)))},
  };
#undef GIVE
#undef BITS
  return rules;
}

SmallVector<StringRef> getElementwiseOpNames() {
  auto names = llvm::to_vector_of<StringRef>(getRules().keys());
  llvm::sort(names);
  return names;
}

bool isSupportedElementwise(Operation *op) {
  return getRules().contains(op->getName().getStringRef());
}

ScalarFunction getScalarFunction(Operation *op) {
  Rule rule = getRules().lookup(op->getName().getStringRef());
  if (!rule)
    return nullptr;
  std::optional<DType> from = getDType(op->getOperands().back().getType());
  std::optional<DType> to = getDType(op->getResult(0).getType());
  if (!from || !to)
    return nullptr;
  uint64_t predicate = 0;
  if (isa<arith::CmpFOp, arith::CmpIOp>(op))
    predicate = op->getAttrOfType<IntegerAttr>("predicate").getInt();
  return [rule, from = *from, to = *to, predicate](const Scalar *operands) {
    return rule({operands, from, to, predicate});
  };
}

Scalar getScalar(Attribute value) {
  if (auto number = dyn_cast<FloatAttr>(value))
    return number.getValue().bitcastToAPInt().getSExtValue();
  return cast<IntegerAttr>(value).getValue().getSExtValue();
}

TypedAttr getScalarAttr(Scalar value, Type type) {
  APInt bits(bitWidthOf(*getDType(type)), value, /*isSigned=*/true);
  if (auto real = dyn_cast<FloatType>(type))
    return FloatAttr::get(real, APFloat(real.getFloatSemantics(), bits));
  return IntegerAttr::get(type, bits);
}

} // namespace mlir::hop
