//===- Real.h - Float IR written as arithmetic ------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_MATH_FUNCTIONS_REAL_H
#define HOP_BACKENDS_COMMON_MATH_FUNCTIONS_REAL_H

#include "backends/common/math/Expansions.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <limits>

namespace mlir::hop::functions {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// What the functions need to know of f32 or f64.
struct Format {
  int fractionBits;
  int exponentBias;
  /// Their sum is ln 2, and the first times any exponent is exact.
  double ln2High, ln2Low;
  /// The arguments for which exp is a normal number.
  double expLowest, expHighest;

  /// The least normal number.
  double getSmallest() const;
};

/// The result of comparing two Reals.
struct Condition {
  ImplicitLocOpBuilder *builder;
  Value value;

  Condition operator&(Condition other) const {
    return {builder, arith::AndIOp::create(*builder, value, other.value)};
  }
  Condition operator|(Condition other) const {
    return {builder, arith::OrIOp::create(*builder, value, other.value)};
  }
};

/// An f32 or f64, or a vector of either, whose operators build ops. A number
/// takes the other side's type.
struct Real {
  using Compare = arith::CmpFPredicate;

  ImplicitLocOpBuilder *builder;
  Value value;
  EasyDivision divide;

  Real with(Value other) const { return {builder, other, divide}; }
  Real with(Real other) const { return other; }
  Real with(double number) const;

  bool isF32() const;
  const Format &getFormat() const;
  /// Chooses between two tables of coefficients.
  ArrayRef<double> pick(ArrayRef<double> f32, ArrayRef<double> f64) const {
    return isF32() ? f32 : f64;
  }

  /// `OpT(*this, others...)`, of this type.
  template <typename OpT, typename... Others>
  Real apply(Others... others) const {
    return with(OpT::create(*builder, value, with(others).value...));
  }
  Real operator-() const { return apply<arith::NegFOp>(); }
  Real operator+(auto other) const { return apply<arith::AddFOp>(other); }
  Real operator-(auto other) const { return apply<arith::SubFOp>(other); }
  Real operator*(auto other) const { return apply<arith::MulFOp>(other); }
  Real operator/(auto other) const { return apply<arith::DivFOp>(other); }
  /// The same, for the operands that an EasyDivision takes.
  Real easyDiv(Real other) const {
    return divide ? with(divide(value, other.value)) : *this / other;
  }
  /// `*this * factor + addend`, which may round once or twice. It is not
  /// math.fma, which is a call of libm on a target that lacks it.
  Real fma(auto factor, auto addend) const {
    return apply<LLVM::FMulAddOp>(factor, addend);
  }
  Real abs() const { return apply<math::AbsFOp>(); }
  Real sqrt() const { return apply<math::SqrtOp>(); }
  Real withSignOf(Real other) const { return apply<math::CopySignOp>(other); }

  Condition compare(Compare predicate, auto other) const {
    return {builder, arith::CmpFOp::create(*builder, predicate, value,
                                           with(other).value)};
  }
  Condition operator<(auto other) const { return compare(Compare::OLT, other); }
  Condition operator>(auto other) const { return compare(Compare::OGT, other); }
  Condition equals(auto other) const { return compare(Compare::OEQ, other); }

  /// `other` where `condition` holds, and this elsewhere.
  Real unless(Condition condition, auto other) const {
    return with(arith::SelectOp::create(*builder, condition.value,
                                        with(other).value, value));
  }
  /// These keep a NaN.
  Real atLeast(double bound) const { return unless(*this < bound, bound); }
  Real atMost(double bound) const { return unless(*this > bound, bound); }

  /// Coefficients come lowest power first. Horner's rule takes the fewest ops,
  /// and Estrin's the least time from the argument to the result.
  Real horner(ArrayRef<double> coefficients) const;
  Real estrin(ArrayRef<double> coefficients) const;

  /// Keeps the first `bits` significant bits. A product of such numbers is
  /// exact if their bits fit, whether or not the target fuses multiply-adds.
  Real truncate(int bits) const;
  Real toF64() const;
  Real toF32() const;

  /// `scalar`, with as many lanes as this has.
  Type withLanes(Type scalar) const;
  /// Integers of this width.
  Value getBits() const;
  Value integer(int64_t number) const;
  Real fromBits(Value bits) const;
};

/// An integer, as a float and in the lowest bits of an integer.
struct Rounded {
  Real real;
  Value bits;

  /// The integer, moved to where a float has its exponent.
  Value getExponentField() const;
  /// 2^(integer - the exponent's bias).
  Real getPowerOfTwo() const { return real.fromBits(getExponentField()); }
  /// `x` 2^integer, for a result that is a normal number.
  Real scale(Real x) const;
};

/// Rounds `x * factor`, and adds `bias` to the bits of the result alone.
Rounded roundProduct(Real x, double factor, int bias = 0);

} // namespace mlir::hop::functions

#endif // HOP_BACKENDS_COMMON_MATH_FUNCTIONS_REAL_H
