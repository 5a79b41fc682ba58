//===- Transcendentals.cpp - Which function expands which op --------------===//

#include "backends/common/math/functions/Functions.h"
#include "dialects/hop/HopOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::hop {

using functions::Real;

Value expandTranscendental(ImplicitLocOpBuilder &b, Operation *op,
                           EasyDivision divide) {
  Real x{&b, op->getOperand(0), divide};
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return exp(x).value; })
      .Case([&](math::LogOp) { return log(x).value; })
      .Case([&](math::TanhOp) { return tanh(x).value; })
      .Case([&](SigmoidOp) { return sigmoid(x).value; })
      .Case([&](math::RsqrtOp) { return (x.with(1.0) / x.sqrt()).value; })
      .Case([&](math::PowFOp power) -> Value {
        APFloat exponent(0.0);
        if (!matchPattern(power.getRhs(), m_ConstantFloat(&exponent)))
          return nullptr;
        std::optional<Real> y = powByProducts(x, exponent.convertToDouble());
        return y ? y->value : nullptr;
      })
      .Default(Value());
}

Value expandLibraryFunction(ImplicitLocOpBuilder &b, Operation *op) {
  // For a lone number, libm's tables and branches make these twice as fast.
  if (isa<math::PowFOp, math::ErfOp>(op) &&
      !isa<VectorType>(op->getResult(0).getType()))
    return nullptr;
  Real x{&b, op->getOperand(0), nullptr}, y = x.with(op->getOperands().back());
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](math::Exp2Op) { return exp2(x).value; })
      .Case([&](math::ExpM1Op) { return expm1(x).value; })
      .Case([&](math::SinhOp) { return sinh(x).value; })
      .Case([&](math::CoshOp) { return cosh(x).value; })
      .Case([&](math::Log2Op) { return log2(x).value; })
      .Case([&](math::Log10Op) { return log10(x).value; })
      .Case([&](math::Log1pOp) { return log1p(x).value; })
      .Case([&](math::AsinhOp) { return asinh(x).value; })
      .Case([&](math::AcoshOp) { return acosh(x).value; })
      .Case([&](math::AtanhOp) { return atanh(x).value; })
      .Case([&](math::PowFOp) { return pow(x, y).value; })
      .Case([&](math::CbrtOp) { return cbrt(x).value; })
      .Case([&](math::SinOp) { return sin(x).value; })
      .Case([&](math::CosOp) { return cos(x).value; })
      .Case([&](math::TanOp) { return tan(x).value; })
      .Case([&](math::AsinOp) { return asin(x).value; })
      .Case([&](math::AcosOp) { return acos(x).value; })
      .Case([&](math::AtanOp) { return atan2(x, x.with(1.0)).value; })
      .Case([&](math::Atan2Op) { return atan2(x, y).value; })
      .Case([&](math::ErfOp) { return erf(x).value; })
      .Default(Value());
}

} // namespace mlir::hop
