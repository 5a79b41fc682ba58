//===- ElementwiseRules.cpp - Derivatives of arith and math ---------------===//
//
// One formula for each operand. A formula reads the op's result wherever that
// saves work, which also lets the partitioner keep just the result.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/Formula.h"
#include "lib/autodiff/DifferentiableOp.h"

#include <numbers>

namespace mlir::hop {

using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;

namespace {

/// For `r = op(x, y, z)`. `g` is the adjoint of `r`, or the tangent of the
/// operand in hand: either is multiplied by the same derivative.
struct Terms {
  Formula g, r, x, y, z;
};

using Partial = Formula (*)(const Terms &);

} // namespace

static Terms getTerms(TensorBuilder &b, Operation *op, Value g) {
  auto operand = [&](unsigned number) {
    return Formula{&b, number < op->getNumOperands() ? op->getOperand(number)
                                                     : Value()};
  };
  return {{&b, g}, {&b, op->getResult(0)}, operand(0), operand(1), operand(2)};
}

template <auto... Partials>
static void pullBackElementwise(Operation *op, ReverseSweep &sweep) {
  Terms terms = getTerms(sweep.getBuilder(), op, sweep.take(op->getResult(0)));
  unsigned number = 0;
  for (Partial partial : std::initializer_list<Partial>{Partials...}) {
    Value input = op->getOperand(number++);
    if (partial && sweep.isActive(input))
      sweep.add(input, partial(terms).value);
  }
}

static Value sumPartials(Operation *op, ForwardSweep &sweep,
                         ArrayRef<Partial> partials) {
  TensorBuilder &b = sweep.getBuilder();
  if (isa<arith::AddFOp, arith::SubFOp>(op) &&
      llvm::all_of(op->getOperands(),
                   [&](Value input) { return !!sweep.getTangent(input); }))
    return applyToTangents(op, sweep);
  Value sum;
  for (auto [input, partial] : llvm::zip(op->getOperands(), partials)) {
    Value tangent = sweep.getTangent(input);
    if (!partial || !tangent)
      continue;
    Value term = partial(getTerms(b, op, tangent));
    sum = sum ? b.add(sum, term) : term;
  }
  // It may be that only an operand without a derivative, a sign, has a tangent.
  return sum ? sum : b.zerosLike(op->getResult(0));
}

template <auto... Partials>
static Value pushForwardElementwise(Operation *op, ForwardSweep &sweep) {
  return sumPartials(op, sweep, {Partial(Partials)...});
}

/// Each of `Partials` gives the derivative in one operand, or is `nullptr`.
template <typename OpT, auto... Partials>
static void rule(MLIRContext &context) {
  attachRule<OpT, pullBackElementwise<Partials...>,
             pushForwardElementwise<Partials...>>(context);
}

/// For an op whose tangent is the op of its operands' tangents.
template <typename OpT, auto... Partials>
static void linear(MLIRContext &context) {
  attachLinearRule<OpT, pullBackElementwise<Partials...>>(context);
}

#define D(formula)                                                             \
  [](const Terms &terms) -> Formula {                                          \
    [[maybe_unused]] auto [g, r, x, y, z] = terms;                             \
    return formula;                                                            \
  }

static Formula root(Formula x) { return x.apply<math::SqrtOp>(); }
static Formula signOf(Formula x) {
  return x.with(1.0).apply<math::CopySignOp>(x);
}
static Formula bell(Formula x) {
  return (-(x * x)).apply<math::ExpOp>() * (2 * inv_sqrtpi);
}

/// The share of `g` that goes to an operand of max or min: half at a tie.
static Formula share(Formula g, Formula loses, Formula ties) {
  return g.unless(ties, g * 0.5).unless(loses, 0.0);
}
static Formula differs(Formula x, Formula y) {
  return x.compare(arith::CmpFPredicate::UNE, y);
}

/// The derivative of x^y in x. The constant x^0 has slope 0, also at x = 0.
static Formula powerSlope(Formula x, Formula y) {
  Formula base = x.unless(x.equals(0.0) & y.equals(0.0), 1.0);
  return y * base.apply<math::PowFOp>(y - 1.0);
}

template <typename CastOp>
static Formula castLike(Formula g, Formula x) {
  return g.with(CastOp::create(*g.builder, x.value.getType(), g.value));
}

// The formatter would take a product in a macro for a pointer.
// clang-format off
static void attachArithRules(MLIRContext &c) {
  using namespace arith;
  rule<AddFOp, D(g), D(g)>(c);
  rule<SubFOp, D(g), D(-g)>(c);
  rule<NegFOp, D(-g)>(c);
  rule<MulFOp, D(g * y), D(g * x)>(c);
  rule<DivFOp, D(g / y), D(-(g / y) * r)>(c);
  rule<RemFOp, D(g), D(g * ((r - x) / y).apply<math::RoundEvenOp>())>(c);
  rule<MaximumFOp, D(share(g, x < y, x.equals(y))),
       D(share(g, y < x, x.equals(y)))>(c);
  rule<MinimumFOp, D(share(g, y < x, x.equals(y))),
       D(share(g, x < y, x.equals(y)))>(c);
  // These two skip a NaN, so only the result tells which operand won.
  rule<MaxNumFOp, D(share(g, differs(x, r), x.equals(y))),
       D(share(g, differs(y, r), x.equals(y)))>(c);
  rule<MinNumFOp, D(share(g, differs(x, r), x.equals(y))),
       D(share(g, differs(y, r), x.equals(y)))>(c);
  linear<SelectOp, nullptr, D(g.onlyIf(x)), D(g.unless(x, 0.0))>(c);
  linear<ExtFOp, D(castLike<TruncFOp>(g, x))>(c);
  linear<TruncFOp, D(castLike<ExtFOp>(g, x))>(c);
}

static void attachMathRules(MLIRContext &c) {
  using namespace math;
  attachZeroDerivative<CeilOp, FloorOp, RoundOp, RoundEvenOp, TruncOp>(c);
  rule<AbsFOp, D(g.unless(x < 0.0, -g).unless(x.equals(0.0), 0.0))>(c);
  rule<CopySignOp,
       D((g * signOf(x) * signOf(y)).unless(x.equals(0.0), 0.0))>(c);
  rule<FmaOp, D(g * y), D(g * x), D(g)>(c);

  rule<SqrtOp, D(g * 0.5 / r)>(c);
  rule<RsqrtOp, D(g * -0.5 * (r / x))>(c);
  rule<CbrtOp, D(g / (r * r * 3.0))>(c);
  rule<PowFOp, D(g * powerSlope(x, y)),
       D(g * r * x.unless(x.equals(0.0), 1.0).apply<LogOp>())>(c);

  rule<ExpOp, D(g * r)>(c);
  rule<Exp2Op, D(g * r * ln2)>(c);
  // r + 1 would lose every digit where x is far below 0.
  rule<ExpM1Op, D(g * x.apply<ExpOp>())>(c);
  rule<LogOp, D(g / x)>(c);
  rule<Log2Op, D(g / (x * ln2))>(c);
  rule<Log10Op, D(g / (x * ln10))>(c);
  rule<Log1pOp, D(g / (x + 1.0))>(c);
  rule<ErfOp, D(g * bell(x))>(c);
  rule<ErfcOp, D(-g * bell(x))>(c);

  rule<SinOp, D(g * x.apply<CosOp>())>(c);
  rule<CosOp, D(-g * x.apply<SinOp>())>(c);
  rule<TanOp, D(g * (r * r + 1.0))>(c);
  rule<AsinOp, D(g / root((1.0 - x) * (x + 1.0)))>(c);
  rule<AcosOp, D(-g / root((1.0 - x) * (x + 1.0)))>(c);
  rule<AtanOp, D(g / (x * x + 1.0))>(c);
  rule<Atan2Op, D(g * y / (x * x + y * y)), D(-g * x / (x * x + y * y))>(c);

  rule<SinhOp, D(g * x.apply<CoshOp>())>(c);
  rule<CoshOp, D(g * x.apply<SinhOp>())>(c);
  rule<TanhOp, D(g * (1.0 - r * r))>(c);
  rule<AsinhOp, D(g / root(x * x + 1.0))>(c);
  rule<AcoshOp, D(g / root((x - 1.0) * (x + 1.0)))>(c);
  rule<AtanhOp, D(g / ((1.0 - x) * (x + 1.0)))>(c);
}

void attachElementwiseRules(MLIRContext &context) {
  attachArithRules(context);
  attachMathRules(context);
  rule<SigmoidOp, D(g * (r * (1.0 - r)))>(context);
  rule<CloneOp, D(g)>(context);
  attachZeroDerivative<StopGradientOp>(context);
}
// clang-format on

} // namespace mlir::hop
