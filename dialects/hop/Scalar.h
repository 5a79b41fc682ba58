//===- Scalar.h - One element of any type, as plain data --------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_SCALAR_H
#define HOP_DIALECTS_HOP_SCALAR_H

#include "hop/type.h"
#include <bit>
#include <cstdint>

namespace mlir::hop {

using ::hop::DType;

constexpr unsigned bitWidthOf(DType type) {
  return ::hop::detail::infoOf(type).bits;
}

/// The bits of an element, sign-extended: an integer is its signed value, so
/// `true` is -1. Moving a float as bits keeps the payload of a NaN.
using Scalar = int64_t;

/// Keeps the low bits of `value` that `type` has room for.
constexpr Scalar wrap(uint64_t value, DType type) {
  unsigned spare = 64 - bitWidthOf(type);
  return static_cast<int64_t>(value << spare) >> spare;
}

constexpr uint64_t toUnsigned(Scalar value, DType type) {
  return static_cast<uint64_t>(value) & (UINT64_MAX >> (64 - bitWidthOf(type)));
}

/// What has a Scalar. A complex number is two, once it has been split.
template <typename T>
concept RealElement = ::hop::Element<T> && !isComplex(::hop::dtypeOf<T>);

template <typename T>
using BitsOf =
    std::conditional_t<sizeof(T) == 2, int16_t,
                       std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;

template <RealElement T>
Scalar toScalar(T element) {
  if constexpr (std::integral<T>)
    return wrap(element, ::hop::dtypeOf<T>);
  else
    return std::bit_cast<BitsOf<T>>(element);
}

template <RealElement T>
T fromScalar(Scalar value) {
  if constexpr (std::integral<T>)
    return static_cast<T>(value);
  else
    return std::bit_cast<T>(static_cast<BitsOf<T>>(value));
}

/// `visitAnyDType` for a type that is not complex.
template <typename Visitor>
decltype(auto) visitRealDType(DType type, const Visitor &visitor) {
  return ::hop::detail::visitAmong<size_t(DType::C64)>(type, visitor);
}

inline double toDouble(Scalar value, DType type) {
  return visitRealDType(type, [&]<typename T>(T) {
    return static_cast<double>(fromScalar<T>(value));
  });
}

/// Rounds any number to the float type `type`.
template <typename Number>
Scalar roundTo(Number value, DType type) {
  return visitRealDType(
      type, [&]<typename T>(T) { return toScalar(static_cast<T>(value)); });
}

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_SCALAR_H
