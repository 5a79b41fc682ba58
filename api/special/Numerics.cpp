//===- Numerics.cpp - What special functions and samplers share -----------===//

#include "api/special/Numerics.h"
#include "api/tracer/Shapes.h"
#include "hop/control_flow.h"

#include <bit>
#include <numbers>

namespace hop::numerics {

using namespace tracer;

Tensor evaluate(std::string_view name, std::initializer_list<Operand> operands,
                DType least, const Formula &formula) {
  OpScope op(name, *operands.begin());
  Tensors arguments;
  for (const Operand &operand : operands)
    arguments.push_back(asFloat(operand));
  arguments = unify(arguments);
  Precision precision = precisionOf(arguments.front());
  for (Tensor &argument : arguments)
    argument =
        astype(argument, precision.dtype == DType::F64 ? DType::F64 : least);
  return convert(formula(arguments), precision);
}

Tensor withSlopes(const Tensors &arguments, const Formula &formula,
                  const Slopes &slopes) {
  auto rule = [&](const Tensors &primals, const Tensor &result,
                  const Tensors &tangents) {
    Tensors factors = slopes(primals, result);
    Tensor total = factors.front() * tangents.front();
    for (size_t i = 1; i < factors.size(); ++i)
      total += factors[i] * tangents[i];
    return total;
  };
  return customJvp(arguments, formula, rule);
}

Tensor mulAdd(const Operand &a, const Operand &b, const Operand &c) {
  Tensors all = unify({asTensor(a), asTensor(b), asTensor(c)});
  return wrap(mlir::math::FmaOp::create(builder(), valueOf(all[0]),
                                        valueOf(all[1]), valueOf(all[2])),
              all[0].isWeak());
}

Tensor polynomial(const Tensor &x, llvm::ArrayRef<double> coefficients) {
  Tensor total = fullLike(x, coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    total = mulAdd(total, x, coefficient);
  return total;
}

Tensor rational(const Tensor &x, const Rational &ifF32, const Rational &ifF64) {
  const Rational &table = isSingle(x) ? ifF32 : ifF64;
  return polynomial(x, table.above) / polynomial(x, table.below);
}

/// Splits x into 2^n (1 + f), with 1 + f within a factor of sqrt 2 of 1. Then
/// log(1 + f) = 2 atanh(u / 2), where u = f / (1 + f / 2).
template <typename Float, typename Bits>
static Tensor computeLog(const Tensor &x, int terms) {
  constexpr int kFractionBits = std::numeric_limits<Float>::digits - 1;
  constexpr Bits kUnit = Bits(1) << kFractionBits;
  constexpr auto kOne = std::bit_cast<Bits>(Float(1));
  constexpr auto kLowest =
      std::bit_cast<Bits>(std::numbers::sqrt2_v<Float> / 2);
  Tensor bits = bitcast(x, dtypeOf<Bits>) + (kOne - kLowest);
  Tensor f = bitcast((bits & (kUnit - 1)) + kLowest, x.dtype()) - 1;
  // Few targets convert a vector of i64, so the exponent becomes the last
  // digits of a float that has no fraction.
  Tensor n =
      bitcast((bits >> kFractionBits) | std::bit_cast<Bits>(Float(kUnit)),
              x.dtype()) -
      (kUnit + (kOne >> kFractionBits));

  std::vector<double> series;
  for (int k = 1; k <= terms; ++k)
    series.push_back(std::ldexp(1.0 / (2 * k + 1), -2 * k));
  Tensor u = f / mulAdd(f, 0.5, 1), z = u * u;
  return mulAdd(n, std::numbers::ln2, mulAdd(u * z, polynomial(z, series), u));
}

Tensor portableLog(const Tensor &x) {
  return isSingle(x) ? computeLog<float, uint32_t>(x, 4)
                     : computeLog<double, uint64_t>(x, 9);
}

} // namespace hop::numerics
