//===- ElementTypes.cpp - The element types as MLIR's ---------------------===//

#include "dialects/hop/ElementTypes.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::hop {

using ::hop::detail::kDTypes;

Type getElementType(DType dtype, MLIRContext *context) {
  if (isComplex(dtype))
    return ComplexType::get(getElementType(realTypeOf(dtype), context));
  if (!isFloat(dtype))
    return IntegerType::get(context, bitWidthOf(dtype),
                            isUnsigned(dtype) ? IntegerType::Unsigned
                                              : IntegerType::Signless);
  if (dtype == DType::BF16)
    return BFloat16Type::get(context);
  if (dtype == DType::F16)
    return Float16Type::get(context);
  if (dtype == DType::F32)
    return Float32Type::get(context);
  return Float64Type::get(context);
}

std::optional<DType> getDType(Type type) {
  if (type.isIndex())
    return DType::I64;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = tensor.getElementType();
  for (const auto &row : kDTypes) {
    if (getElementType(row.dtype, type.getContext()) == type)
      return row.dtype;
  }
  return std::nullopt;
}

Type getPlainType(Type elementType) {
  if (auto complex = dyn_cast<ComplexType>(elementType))
    return complex.getElementType();
  if (auto integer = dyn_cast<IntegerType>(elementType))
    return IntegerType::get(integer.getContext(), integer.getWidth());
  return elementType;
}

std::string listElementTypes() {
  return llvm::join(llvm::map_to_vector(
                        kDTypes, [](auto row) { return StringRef(row.name); }),
                    ", ");
}

} // namespace mlir::hop
