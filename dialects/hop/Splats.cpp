//===- Splats.cpp - Tensors whose elements are one constant ---------------===//

#include "dialects/hop/Splats.h"
#include "mlir/IR/Matchers.h"

namespace mlir::hop {

TypedAttr getSplatValue(Value value) {
  while (auto broadcast = value.getDefiningOp<BroadcastOp>())
    value = broadcast.getInput();
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return nullptr;
  if (auto splat = dyn_cast<SplatElementsAttr>(constant))
    constant = splat.empty() ? nullptr : splat.getSplatValue<Attribute>();
  return isa_and_present<IntegerAttr, FloatAttr>(constant)
             ? cast<TypedAttr>(constant)
             : nullptr;
}

bool isZeroSplat(Value value) {
  TypedAttr splat = getSplatValue(value);
  return splat && (matchPattern(splat, m_AnyZeroFloat()) ||
                   matchPattern(splat, m_Zero()));
}

bool isOneSplat(Value value) {
  TypedAttr splat = getSplatValue(value);
  return splat &&
         (matchPattern(splat, m_OneFloat()) || matchPattern(splat, m_One()));
}

} // namespace mlir::hop
