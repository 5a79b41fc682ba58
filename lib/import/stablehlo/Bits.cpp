//===- Bits.cpp - Elementwise ops on bits ---------------------------------===//

#include "api/Types.h"
#include "api/ops/Apply.h"
#include "lib/import/stablehlo/Tensors.h"

#include <cmath>

namespace hop::stablehlo {

using namespace tracer;
namespace arith = mlir::arith;

static int64_t widthOf(DType dtype) { return detail::infoOf(dtype).bits; }

/// The first integer type of that width and sign. One bit is a Bool.
static DType integerLike(DType dtype, bool hasSign) {
  for (const detail::DTypeInfo &info : detail::kDTypes) {
    if (isInteger(info.dtype) && info.bits == widthOf(dtype) &&
        isUnsigned(info.dtype) != hasSign)
      return info.dtype;
  }
  return DType::Bool;
}

static Tensor toBits(const Tensor &x) {
  return bitcast(x, integerLike(x.dtype(), /*hasSign=*/false));
}

/// The low bits of `pattern`, in the type of `x`.
static Tensor maskLike(const Tensor &x, uint64_t pattern) {
  return astype(pattern, x.dtype());
}

static Tensor expectIntegers(const Tensor &x) {
  if (!isInteger(x.dtype()))
    fail("expected integers, but got ", x.type());
  return x;
}

Tensor toTotalOrder(const Tensor &x) {
  if (!isFloat(x.dtype()))
    return x;
  Tensor bits = bitcast(stopGradient(x), integerLike(x.dtype(), true));
  return where(bits < 0, bits ^ llvm::maxIntN(widthOf(x.dtype())), bits);
}

template <typename Op, bool TakesBools = false>
static Tensors onBits(const Node &node) {
  expectSameType(node.operands);
  if (!TakesBools || node.operand(0).dtype() != DType::Bool)
    expectIntegers(node.operand(0));
  return {apply<Op>(node.operand(0), node.operand(1))};
}

/// Adds neighbouring fields of 1, 2, 4, ... bits.
static Tensor countOnes(Tensor bits) {
  for (int64_t field = 1; field < widthOf(bits.dtype()); field *= 2) {
    Tensor mask = maskLike(bits, UINT64_MAX / ((uint64_t{1} << field) + 1));
    bits = (bits & mask) + ((bits >> field) & mask);
  }
  return bits;
}

static Tensors popcount(const Node &node) {
  Tensor x = expectIntegers(node.operand(0));
  return {bitcast(countOnes(toBits(x)), x.dtype())};
}

static Tensors countLeadingZeros(const Node &node) {
  Tensor x = expectIntegers(node.operand(0));
  Tensor smeared = toBits(x);
  for (int64_t shift = 1; shift < widthOf(x.dtype()); shift *= 2)
    smeared = smeared | (smeared >> shift);
  return {bitcast(countOnes(~smeared), x.dtype())};
}

/// The high half of a product of twice the width.
static Tensors multiplyHigh(const Node &node) {
  expectSameType(node.operands);
  Tensor x = expectIntegers(node.operand(0));
  const Tensor &y = node.operand(1);
  DType dtype = x.dtype();
  if (widthOf(dtype) < 64) {
    DType wide = isUnsigned(dtype) ? DType::U64 : DType::I64;
    return {
        astype((astype(x, wide) * astype(y, wide)) >> widthOf(dtype), dtype)};
  }
  // In halves of 32 bits, of which only the high ones have a sign.
  Tensor xLow = x & UINT32_MAX, xHigh = x >> 32;
  Tensor yLow = y & UINT32_MAX, yHigh = y >> 32;
  Tensor middle = xHigh * yLow + (((xLow * yLow) >> 32) & UINT32_MAX);
  Tensor other = xLow * yHigh + (middle & UINT32_MAX);
  return {xHigh * yHigh + (middle >> 32) + (other >> 32)};
}

/// A wider element is the narrow ones along the last axis, the lowest first.
static Tensors bitcastConvert(const Node &node) {
  const Tensor &x = node.operand(0);
  DType dtype = node.resultType().dtype;
  if (dtype == x.dtype())
    return {x};
  int64_t from = widthOf(asReal(x).dtype()), to = widthOf(dtype);
  if (from == to || isComplex(dtype))
    return {bitcast(x, dtype)};
  DType target = integerLike(dtype, /*hasSign=*/false);
  if (from > to) {
    Tensor bits = expandDims(toBits(x), -1);
    Tensor pieces = bits >> (arange(from / to, bits.dtype()) * to);
    return {bitcast(astype(to == 1 ? pieces & 1 : pieces, target), dtype)};
  }
  if (x.rank() == 0 || x.shape().back() != to / from)
    fail("expected a last axis of the extent ", to / from, ", but got ",
         x.type());
  Tensor pieces = astype(toBits(x), target)
                  << (arange(to / from, target) * from);
  return {bitcast(astype(sum(pieces, -1), target), dtype)};
}

/// Rounds to the nearest even, and then overflows to infinity or flushes to 0.
static Tensors reducePrecision(const Node &node) {
  const Tensor &x = node.operand(0);
  int64_t exponent = node.integer("exponent_bits");
  int64_t mantissa = node.integer("mantissa_bits");
  if (!isFloat(x.dtype()) || exponent < 1 || mantissa < 0)
    fail("cannot give a ", x.type(), " an exponent of ", exponent,
         " bits and a mantissa of ", mantissa);
  int64_t ownMantissa =
      mlir::cast<mlir::FloatType>(toMlir(x.dtype(), builder().getContext()))
          .getFPMantissaWidth() -
      1;
  int64_t ownExponent = widthOf(x.dtype()) - 1 - ownMantissa;
  if (exponent >= ownExponent && mantissa >= ownMantissa)
    return {x};

  auto round = [&](const Tensor &input) {
    Tensor bits = toBits(input);
    if (int64_t lost = ownMantissa - mantissa; lost > 0) {
      uint64_t last = uint64_t{1} << lost;
      bits = (bits + (last / 2 - 1) + ((bits >> lost) & 1)) &
             maskLike(bits, ~(last - 1));
    }
    Tensor rounded = bitcast(bits, x.dtype());
    if (exponent < ownExponent) {
      int64_t ownBias = llvm::maxIntN(ownExponent);
      int64_t bias = llvm::maxIntN(exponent);
      Tensor power = (bits << 1) >> (ownMantissa + 1);
      rounded =
          where(power > ownBias + bias, copysign(INFINITY, input),
                where(power <= ownBias - bias, copysign(0.0, input), rounded));
    }
    return where(isnan(input), input, rounded);
  };
  auto passOn = [](const Tensor &, const Tensor &, const Tensor &tangent) {
    return tangent;
  };
  return {customJvp(x, round, passOn)};
}

OpRules getBitRules() {
  return {
      {"stablehlo.and", 2, onBits<arith::AndIOp, true>},
      {"stablehlo.bitcast_convert", 1, bitcastConvert},
      {"stablehlo.count_leading_zeros", 1, countLeadingZeros},
      {"stablehlo.not", 1,
       [](const Node &n) { return Tensors{~n.operand(0)}; }},
      {"stablehlo.or", 2, onBits<arith::OrIOp, true>},
      {"stablehlo.popcnt", 1, popcount},
      {"stablehlo.reduce_precision", 1, reducePrecision},
      {"stablehlo.shift_left", 2, onBits<arith::ShLIOp>},
      {"stablehlo.shift_right_arithmetic", 2, onBits<arith::ShRSIOp>},
      {"stablehlo.shift_right_logical", 2, onBits<arith::ShRUIOp>},
      {"stablehlo.xor", 2, onBits<arith::XOrIOp, true>},
      {"chlo.mulhi", 2, multiplyHigh},
  };
}

} // namespace hop::stablehlo
