//===- Linear.h - Sums of multiples of variables ----------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_RAISE_LINEAR_H
#define HOP_LIB_IMPORT_RAISE_LINEAR_H

#include "llvm/ADT/DynamicAPInt.h"

#include <map>
#include <optional>

namespace mlir::hop {

/// `constant + factor * variable + ...`, in integers that never overflow.
struct Linear {
  using Number = llvm::DynamicAPInt;

  Linear(int64_t constant = 0) : constant(constant) {}

  static Linear ofVariable(unsigned variable) {
    Linear form;
    form.factors[variable] = 1;
    return form;
  }

  static std::optional<int64_t> narrow(const Number &number) {
    if (number < INT64_MIN || number > INT64_MAX)
      return std::nullopt;
    return int64_t(number);
  }

  std::optional<int64_t> getConstant() const {
    return factors.empty() ? narrow(constant) : std::nullopt;
  }

  /// Removes the term of `variable`, and gives its factor.
  Number take(unsigned variable) {
    auto term = factors.extract(variable);
    return term ? term.mapped() : Number(0);
  }

  friend Linear operator+(Linear sum, const Linear &other) {
    sum.constant += other.constant;
    for (const auto &[variable, factor] : other.factors) {
      sum.factors[variable] += factor;
      if (sum.factors[variable] == 0)
        sum.factors.erase(variable);
    }
    return sum;
  }
  friend Linear operator*(Linear product, const Number &scale) {
    if (scale == 0)
      return 0;
    product.constant *= scale;
    for (auto &[variable, factor] : product.factors)
      factor *= scale;
    return product;
  }
  friend Linear operator*(const Linear &form, int64_t scale) {
    return form * Number(scale);
  }
  friend Linear operator-(const Linear &lhs, const Linear &rhs) {
    return lhs + rhs * -1;
  }
  bool operator==(const Linear &) const = default;
  /// An order for keys, which says nothing of the values.
  bool operator<(const Linear &other) const {
    return constant != other.constant ? constant < other.constant
                                      : factors < other.factors;
  }

  Number constant;
  /// None is 0.
  std::map<unsigned, Number> factors;
};

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_RAISE_LINEAR_H
