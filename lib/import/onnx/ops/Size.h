//===- Size.h - Arithmetic on extents that may be `?` -----------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_ONNX_OPS_SIZE_H
#define HOP_LIB_IMPORT_ONNX_OPS_SIZE_H

#include "hop/tensor.h"

namespace hop::onnx::ops {

/// An integer that is a constant, or arithmetic on `?` extents. With it a rule
/// states a formula once, for both. A constant that overflows is an Error.
class Size {
public:
  template <std::integral T>
  Size(T number) : number(static_cast<int64_t>(number)) {}
  Size(const Extent &extent);
  /// `scalar` is an i64 of rank 0, such as one of `Node::scalars`.
  explicit Size(const Tensor &scalar);

  std::optional<int64_t> constant() const { return number; }
  /// Whether it is the constant `other`.
  bool is(int64_t other) const { return number == other; }
  /// An i64 of rank 0.
  Tensor tensor() const;
  /// Fails for a negative constant.
  Extent extent() const;

  Size operator+(const Size &other) const;
  Size operator-(const Size &other) const;
  Size operator*(const Size &other) const;
  /// Rounds down.
  Size operator/(const Size &other) const;
  Size divideRoundingUp(const Size &other) const;
  Size atLeast(const Size &other) const;
  Size atMost(const Size &other) const;

private:
  Size() = default;
  static Size varying(Tensor scalar);

  std::optional<int64_t> number;
  Tensor scalar;
};

using Sizes = std::vector<Size>;

} // namespace hop::onnx::ops

#endif // HOP_LIB_IMPORT_ONNX_OPS_SIZE_H
