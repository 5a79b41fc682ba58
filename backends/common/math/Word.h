//===- Word.h - Integer code written as arithmetic --------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_MATH_WORD_H
#define HOP_BACKENDS_COMMON_MATH_WORD_H

#include "backends/common/math/Expansions.h"
#include "dialects/hop/ElementTypes.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::hop {

/// An unsigned integer, or a vector of them, whose operators build ops.
struct Word {
  ImplicitLocOpBuilder *b;
  Value value;

  static Word bitsOf(ImplicitLocOpBuilder &b, Value number) {
    Word any{&b, number};
    return {&b, any.as(b.getIntegerType(any.width()))};
  }
  /// The same bits as elements of another type.
  Value as(Type element) const {
    return arith::BitcastOp::create(*b, withElements(value, element), value);
  }
  unsigned width() const {
    return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  }
  Word resize(unsigned bits) const {
    Type type = withElements(value, b->getIntegerType(bits));
    return {b, bits > width() ? Value(arith::ExtUIOp::create(*b, type, value))
                              : arith::TruncIOp::create(*b, type, value)};
  }

  Word with(Word other) const { return other; }
  Word with(uint32_t number) const {
    return {b, createSplat(*b, value.getType(),
                           b->getIntegerAttr(getElementTypeOrSelf(value),
                                             APInt(width(), number)))};
  }
  template <typename OpT>
  Word apply(auto other) const {
    return {b, OpT::create(*b, value, with(other).value)};
  }

  Word operator+(auto other) const { return apply<arith::AddIOp>(other); }
  Word operator-(auto other) const { return apply<arith::SubIOp>(other); }
  Word operator&(auto other) const { return apply<arith::AndIOp>(other); }
  Word operator|(auto other) const { return apply<arith::OrIOp>(other); }
  Word operator^(auto other) const { return apply<arith::XOrIOp>(other); }
  Word operator<<(uint32_t count) const { return apply<arith::ShLIOp>(count); }
  Word operator>>(uint32_t count) const { return apply<arith::ShRUIOp>(count); }
  Word operator<(uint32_t bound) const {
    return {b, arith::CmpIOp::create(*b, arith::CmpIPredicate::ult, value,
                                     with(bound).value)};
  }
  friend Word select(Word condition, Word onTrue, Word onFalse) {
    return {onTrue.b, arith::SelectOp::create(*onTrue.b, condition.value,
                                              onTrue.value, onFalse.value)};
  }
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_MATH_WORD_H
