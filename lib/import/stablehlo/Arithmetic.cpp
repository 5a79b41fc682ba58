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

namespace {
/// From `start` on, erfinv(x) / x is a polynomial in the distance from
/// `centre`: of w = -log(1 - x^2) in the first piece, and of its root in the
/// others.
struct ErfinvPiece {
  double start, centre;
  std::vector<double> coefficients;
};
} // namespace

/// Hop's `erfinv` is more accurate in the tails, but JAX's normal draws go
/// through this one, from Giles, "Approximating the erfinv function".
static Tensor erfinvAsInXla(const Operand &x) {
  const std::vector<ErfinvPiece> ofF32{
      {0,
       2.5,
       {1.50140941, 0.246640727, -0.00417768164, -0.00125372503, 0.00021858087,
        -4.39150654e-06, -3.5233877e-06, 3.43273939e-07, 2.81022636e-08}},
      {5,
       3,
       {2.83297682, 1.00167406, 0.00943887047, -0.0076224613, 0.00573950773,
        -0.00367342844, 0.00134934322, 0.000100950558, -0.000200214257}}};
  const std::vector<ErfinvPiece> ofF64{
      {0, 3.125, {1.6536545626831027,      0.24015818242558962,
                  -0.006033670871430149,   -0.000740702534166267,
                  0.00018673420803405714,  -1.3882523362786469e-05,
                  -1.3654692000834679e-06, 4.2347877827932404e-07,
                  -2.9070369957882005e-08, -4.112633980346984e-09,
                  1.0512122733215323e-09,  -5.415412054294628e-11,
                  -1.2975133253453532e-11, 2.6335093153082323e-12,
                  -8.151934197605472e-14,  -4.054566272975207e-14,
                  6.637638134358324e-15,   2.0972767875968562e-17,
                  -1.333171662854621e-16,  1.1157877678025181e-17,
                  1.28584807152564e-18,    -1.6850591381820166e-19,
                  -3.64441206401782e-21}},
      {6.25,
       3.25,
       {3.0838856104922208, 1.0052589676941592, 0.005370914553590064,
        -0.003751208507569241, 0.002491442096107851, -0.0016882755560235047,
        0.0009532893797373805, -0.0003550375203628475, 2.4031110387097894e-05,
        6.828485145957318e-05, -4.7318229009055734e-05, 1.2475304481671779e-05,
        2.9234449089955446e-06, -4.013867526981546e-06, 1.5027403968909828e-06,
        1.8239629214389228e-08, -2.7517406297064545e-07, 9.075656193888539e-08,
        2.2137376921775787e-09}},
      {16,
       5,
       {4.849906401408584, 1.0103004648645344, -0.00013871931833623122,
        -0.00021503011930044477, 7.599527703001776e-05, -1.968177810553167e-05,
        4.526062597223154e-06, -9.9298272942317e-07, 2.2900482228026655e-07,
        -6.771199775845234e-08, 2.914795345090108e-08, -1.496002662714924e-08,
        7.61570120807834e-09, -3.789465440126737e-09, 1.5076572693500548e-09,
        -2.555641816996525e-10, -2.7109920616438573e-11}}};
  auto formula = [&](const Tensors &in) {
    Tensor w = -log1p(in[0] * -in[0]), root = sqrt(w), ratio;
    for (const auto &[start, centre, terms] :
         numerics::isSingle(w) ? ofF32 : ofF64)
      ratio = start == 0 ? numerics::polynomial(w - centre, terms)
                         : where(w < start, ratio,
                                 numerics::polynomial(root - centre, terms));
    return where(abs(in[0]) == 1, INFINITY, ratio) * in[0];
  };
  auto slopes = [](const Tensors &, const Tensor &y) {
    return Tensors{exp(y * y) * (0.5 / std::numbers::inv_sqrtpi)};
  };
  return numerics::evaluate("erf_inv", {x}, DType::F32, [&](const Tensors &in) {
    return numerics::withSlopes(in, formula, slopes);
  });
}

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

/// XLA gives NaN at every pole, and Hop's `digamma` an infinity at 0.
static Tensor digammaOf(const Operand &x) {
  return where(x == 0, NAN, digamma(x));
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
      unary("chlo.digamma", digammaOf),
      unary("chlo.erf", erf),
      unary("chlo.erf_inv", erfinvAsInXla),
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
