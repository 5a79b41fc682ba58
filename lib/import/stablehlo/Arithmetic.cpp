//===- Arithmetic.cpp - Elementwise ops on numbers ------------------------===//

#include "api/ops/Apply.h"
#include "api/special/Numerics.h"
#include "hop/special.h"
#include "lib/import/stablehlo/Tensors.h"

#include <cmath>
#include <numbers>

namespace hop::stablehlo {

using namespace tracer;
namespace arith = mlir::arith;

static OpRule unary(llvm::StringRef name, Tensor (*function)(const Operand &)) {
  return {name, 1,
          [=](const Node &node) { return Tensors{function(node.operand(0))}; }};
}

static OpRule binary(llvm::StringRef name,
                     Tensor (*function)(const Operand &, const Operand &)) {
  return {name, 2, [=](const Node &node) {
            expectSameType(node.operands);
            return Tensors{function(node.operand(0), node.operand(1))};
          }};
}

//===----------------------------------------------------------------------===//
// Where StableHLO differs from NumPy
//===----------------------------------------------------------------------===//

/// Complex numbers are ordered by their real parts first.
static Tensor isLess(const Tensor &a, const Tensor &b, bool orEqual) {
  if (!isComplex(a.dtype()))
    return orEqual ? a <= b : a < b;
  return where(real(a) == real(b), isLess(imag(a), imag(b), orEqual),
               real(a) < real(b));
}

static Tensors compare(const Node &node) {
  expectSameType(node.operands);
  Tensor a = node.operand(0), b = node.operand(1);
  if (node.keyword("compare_type", "") == "TOTALORDER") {
    a = toTotalOrder(a);
    b = toTotalOrder(b);
  }
  llvm::StringRef direction = node.keyword("comparison_direction");
  bool areBools = a.dtype() == DType::Bool;
  if (direction == "EQ")
    return {areBools ? ~(a ^ b) : a == b};
  if (direction == "NE")
    return {areBools ? a ^ b : a != b};
  if (!llvm::is_contained({"LT", "LE", "GT", "GE"}, direction))
    fail("there is no comparison called ", direction.str());
  if (direction.starts_with("G"))
    std::swap(a, b);
  return {isLess(a, b, /*orEqual=*/direction.ends_with("E"))};
}

static Tensor larger(const Operand &lhs, const Operand &rhs) {
  auto [a, b] = unify(lhs, rhs);
  return isComplex(a.dtype()) ? where(isLess(b, a, true), a, b) : maximum(a, b);
}

static Tensor smaller(const Operand &lhs, const Operand &rhs) {
  auto [a, b] = unify(lhs, rhs);
  return isComplex(a.dtype()) ? where(isLess(a, b, true), a, b) : minimum(a, b);
}

/// Integers are rounded toward zero.
static Tensor divide(const Operand &lhs, const Operand &rhs) {
  auto [a, b] = unify(lhs, rhs);
  if (!isInteger(a.dtype()))
    return a / b;
  return isUnsigned(a.dtype()) ? apply<arith::DivUIOp>(a, b)
                               : apply<arith::DivSIOp>(a, b);
}

static Tensor power(const Operand &base, const Operand &exponent) {
  auto [x, y] = unify(base, exponent);
  // `pow` refuses an integer power that it can see to be negative.
  return pow(x, findConstant(y).value_or(0) < 0 ? stopGradient(y) : y);
}

static Tensor signOf(const Operand &x) {
  DType dtype = asTensor(x).dtype();
  return isInteger(dtype) && !isUnsigned(dtype) ? clip(x, -1, 1) : sign(x);
}

static Tensor roundAwayFromZero(const Operand &x) {
  return apply<mlir::math::RoundOp>(asFloat(x));
}

static Tensor arcTangent(const Operand &y, const Operand &x) {
  if (!isComplex(asTensor(y).dtype()))
    return atan2(y, x);
  std::complex<double> i(0, 1);
  return -i * log((x + i * y) / sqrt(x * x + y * y));
}

/// `operand` has rank 0, or the shape of `x`.
static void expectScalarOrLike(const Tensor &operand, const Tensor &x) {
  if (operand.rank() != 0)
    expectSameShape({operand, x});
}

static Tensors select(const Node &node) {
  const Tensor &condition = node.operand(0);
  if (condition.dtype() != DType::Bool)
    fail("expected a condition of bools, but got ", condition.type());
  expectScalarOrLike(condition, node.operand(1));
  expectSameType({node.operand(1), node.operand(2)});
  return {where(condition, node.operand(1), node.operand(2))};
}

static Tensors clamp(const Node &node) {
  expectScalarOrLike(node.operand(0), node.operand(1));
  expectScalarOrLike(node.operand(2), node.operand(1));
  return {smaller(larger(node.operand(1), node.operand(0)), node.operand(2))};
}

static Tensors convertElements(const Node &node) {
  Tensor x = node.operand(0);
  DType dtype = node.resultType().dtype;
  // An extent comes as an i32. Widened again, it is seen to be that extent.
  if (auto narrowed = valueOf(x).getDefiningOp<arith::TruncIOp>();
      narrowed && x.dtype() == DType::I32 && dtype == DType::I64 &&
      narrowed.getIn().getDefiningOp<mlir::tensor::FromElementsOp>())
    x = wrap(narrowed.getIn());
  return {astype(x, dtype)};
}

//===----------------------------------------------------------------------===//
// Special functions
//===----------------------------------------------------------------------===//

/// exp(-|x|) I1(x), by the power series near 0 and the asymptotic one beyond.
static Tensor besselI1e(const Operand &x) {
  constexpr double kFar = 18;
  constexpr int kTerms = 36;
  auto formula = [&](const Tensors &in) {
    std::vector<double> near{0.5}, far{1};
    for (int k = 1; k < kTerms; ++k) {
      near.push_back(near.back() / (4.0 * k * (k + 1)));
      far.push_back(far.back() * ((2 * k - 1) * (2 * k - 1) - 4) / (8.0 * k));
    }
    Tensor isFar = abs(in[0]) > kFar;
    Tensor small = where(isFar, 0, in[0]),
           large = where(isFar, abs(in[0]), kFar);
    return where(isFar,
                 sign(in[0]) * numerics::polynomial(1 / large, far) *
                     rsqrt(2 * std::numbers::pi * large),
                 small * numerics::polynomial(small * small, near) *
                     exp(-abs(small)));
  };
  return numerics::evaluate("bessel_i1e", {x}, DType::F64, formula);
}

static Tensor hurwitzZeta(const Operand &exponent, const Operand &offset) {
  auto formula = [](const Tensors &in) {
    const Tensor &s = in[0], &q = in[1];
    Tensor isPole = (q <= 0) & (q == floor(q));
    Tensor hasNoValue =
        (s < 1) | ((q <= 0) & (s != floor(s))) | (isPole & (fmod(s, 2) != 0));
    return where(
        s == 1, INFINITY,
        where(hasNoValue, NAN, where(isPole, INFINITY, numerics::zeta(s, q))));
  };
  return numerics::evaluate("zeta", {exponent, offset}, DType::F64, formula);
}

/// The order is a float here.
static Tensor polygammaOf(const Operand &order, const Operand &x) {
  return where(order == floor(order), polygamma(astype(order, DType::I32), x),
               NAN);
}

OpRules getArithmeticRules() {
  return {
      unary("stablehlo.abs", abs),
      binary("stablehlo.add", operator+),
      binary("stablehlo.atan2", arcTangent),
      unary("stablehlo.cbrt", cbrt),
      unary("stablehlo.ceil", ceil),
      {"stablehlo.clamp", 3, clamp},
      {"stablehlo.compare", 2, compare},
      binary("stablehlo.complex", makeComplex),
      {"stablehlo.convert", 1, convertElements},
      unary("stablehlo.cosine", cos),
      binary("stablehlo.divide", divide),
      unary("stablehlo.exponential", exp),
      unary("stablehlo.exponential_minus_one", expm1),
      unary("stablehlo.floor", floor),
      unary("stablehlo.imag", imag),
      unary("stablehlo.is_finite", isfinite),
      unary("stablehlo.log", log),
      unary("stablehlo.log_plus_one", log1p),
      unary("stablehlo.logistic", sigmoid),
      binary("stablehlo.maximum", larger),
      binary("stablehlo.minimum", smaller),
      binary("stablehlo.multiply", operator*),
      unary("stablehlo.negate", operator-),
      binary("stablehlo.power", power),
      unary("stablehlo.real", real),
      binary("stablehlo.remainder", fmod),
      unary("stablehlo.round_nearest_afz", roundAwayFromZero),
      unary("stablehlo.round_nearest_even", round),
      unary("stablehlo.rsqrt", rsqrt),
      {"stablehlo.select", 3, select},
      unary("stablehlo.sign", signOf),
      unary("stablehlo.sine", sin),
      unary("stablehlo.sqrt", sqrt),
      binary("stablehlo.subtract", operator-),
      unary("stablehlo.tan", tan),
      unary("stablehlo.tanh", tanh),

      unary("chlo.acos", acos),
      unary("chlo.acosh", acosh),
      unary("chlo.asin", asin),
      unary("chlo.asinh", asinh),
      unary("chlo.atan", atan),
      unary("chlo.atanh", atanh),
      unary("chlo.bessel_i1e", besselI1e),
      unary("chlo.conj", conj),
      unary("chlo.cosh", cosh),
      unary("chlo.digamma", digamma),
      unary("chlo.erf", erf),
      unary("chlo.erf_inv", erfinv),
      unary("chlo.erfc", erfc),
      unary("chlo.is_inf", isinf),
      unary("chlo.lgamma", gammaln),
      binary("chlo.next_after", nextafter),
      binary("chlo.polygamma", polygammaOf),
      unary("chlo.sinh", sinh),
      unary("chlo.square", [](const Operand &x) { return x * x; }),
      unary("chlo.tan", tan),
      binary("chlo.zeta", hurwitzZeta),

      unary("@mhlo.erf", erf),
      unary("@mhlo.tan", tan),
  };
}

} // namespace hop::stablehlo
