//===- ElementTypes.h - The element types as MLIR's -------------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_ELEMENTTYPES_H
#define HOP_DIALECTS_HOP_ELEMENTTYPES_H

#include "dialects/hop/Scalar.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"
#include <optional>

namespace mlir::hop {

/// The type of a scalar or of a tensor's elements, if Hop supports it. An
/// `index` computes as an I64.
std::optional<DType> getDType(Type type);

Type getElementType(DType dtype, MLIRContext *context);

inline bool isElementType(Type type) {
  return isa<IntegerType, FloatType, ComplexType>(type) && getDType(type);
}

inline bool isNarrowFloat(Type type) { return type.isF16() || type.isBF16(); }

/// The type of `value`, a scalar, a vector or a tensor, with other elements.
inline Type withElements(Value value, Type element) {
  auto shaped = dyn_cast<ShapedType>(value.getType());
  return shaped ? shaped.clone(element) : element;
}

/// The type that holds the parts of a complex number, or the bits of an
/// unsigned integer. Any other element type is its own.
Type getPlainType(Type elementType);

/// For messages: `i1, i32, ...`.
std::string listElementTypes();

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_ELEMENTTYPES_H
