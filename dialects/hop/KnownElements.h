//===- KnownElements.h - Arguments that are constants -----------*- C++ -*-===//
//
// A large constant stays out of the IR, as an argument. The mark `hop.elements`
// lets a back end read it all the same, with no copy.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_DIALECTS_HOP_KNOWNELEMENTS_H
#define HOP_DIALECTS_HOP_KNOWNELEMENTS_H

#include "dialects/hop/Marks.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::hop {

/// Promises that every call passes the bytes of `blob` as argument `number`.
inline void setKnownElements(func::FuncOp function, unsigned number,
                             AsmResourceBlob blob) {
  function.setArgAttr(
      number, kElements.name,
      DenseResourceElementsAttr::get(shapedType(function.getArgument(number)),
                                     "elements", std::move(blob)));
}

/// Empty if there is no such promise.
inline ArrayRef<char> getKnownElements(func::FuncOp function, unsigned number) {
  auto known = function.getArgAttrOfType<DenseResourceElementsAttr>(
      number, kElements.name);
  auto type = dyn_cast<ShapedType>(function.getArgumentTypes()[number]);
  bool fits =
      known && type && type.hasStaticShape() &&
      std::ssize(known.getData()) == type.getNumElements() * elementBytes(type);
  return fits ? known.getData() : ArrayRef<char>();
}

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_KNOWNELEMENTS_H
