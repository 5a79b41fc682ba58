//===- Rules.cpp - What the rules for upstream ops share ------------------===//

#include "lib/import/upstream/Rules.h"

namespace mlir::hop {

Value asTensor(TensorBuilder &b, Value value) {
  if (isa<TensorType>(value.getType()))
    return value;
  if (value.getType().isIndex())
    value = castIntegers(b, value, b.getI64Type());
  // A derivative follows tensors, and would be lost in a scalar.
  auto type = RankedTensorType::get({}, value.getType());
  if (auto element = value.getDefiningOp<tensor::ExtractOp>();
      element && element.getTensor().getType() == type)
    return element.getTensor();
  return b.createOrFold<tensor::FromElementsOp>(type, value);
}

Value adaptExtent(TensorBuilder &b, Value tensor, int64_t dim, int64_t extent) {
  int64_t own = shapeOf(tensor)[dim];
  if (own == extent)
    return tensor;
  OpFoldResult size = b.getIndexAttr(extent);
  if (ShapedType::isDynamic(extent)) {
    size = b.index(own);
  } else if (ShapedType::isDynamic(own)) {
    // This select changes nothing, but a call's checks are derived from it.
    MixedShape shape = b.shape(tensor);
    shape[dim] = b.index(extent);
    Value always = StopGradientOp::create(b, b.full(shape, b.getI1Type(), 1));
    tensor = b.select(always, tensor, b.zerosLike(tensor));
  }
  return b.dynamicSlice(tensor, b.index(0), {dim}, {size});
}

Value adapt(TensorBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    value = asTensor(b, value);
    for (auto [dim, extent] : llvm::enumerate(tensor.getShape()))
      value = adaptExtent(b, value, int64_t(dim), extent);
    return value;
  }
  if (isa<TensorType>(value.getType()))
    value = b.createOrFold<tensor::ExtractOp>(value, ValueRange());
  return value.getType() == type ? value : castIntegers(b, value, type);
}

Value castIntegers(TensorBuilder &b, Value value, Type elementType,
                   bool isSigned) {
  Type from = elementTypeOf(value), to = withElements(value, elementType);
  if (from == elementType)
    return value;
  if (!isSigned && elementType.isIndex())
    value = castIntegers(b, value, b.getI64Type(), isSigned);
  if (from.isIndex() || elementType.isIndex())
    return b.createOrFold<arith::IndexCastOp>(to, value);
  if (from.getIntOrFloatBitWidth() > elementType.getIntOrFloatBitWidth())
    return arith::TruncIOp::create(b, to, value);
  if (isSigned)
    return arith::ExtSIOp::create(b, to, value);
  return arith::ExtUIOp::create(b, to, value);
}

Value evaluateAffine(TensorBuilder &b, AffineExpr expression,
                     ValueRange operands, unsigned numDims, Value like) {
  if (auto dim = dyn_cast<AffineDimExpr>(expression))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return operands[numDims + symbol.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expression)) {
    Value number = b.index(constant.getValue());
    return like.getType().isIndex()
               ? number
               : b.broadcast(asTensor(b, number), b.shape(like), {});
  }
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Value lhs = evaluateAffine(b, binary.getLHS(), operands, numDims, like);
  Value rhs = evaluateAffine(b, binary.getRHS(), operands, numDims, like);
  if (binary.getKind() == AffineExprKind::Add)
    return b.add(lhs, rhs);
  if (binary.getKind() == AffineExprKind::Mul)
    return b.mul(lhs, rhs);
  if (binary.getKind() == AffineExprKind::CeilDiv)
    return arith::CeilDivSIOp::create(b, lhs, rhs);
  Value quotient = arith::FloorDivSIOp::create(b, lhs, rhs);
  if (binary.getKind() == AffineExprKind::FloorDiv)
    return quotient;
  return arith::SubIOp::create(b, lhs, b.mul(quotient, rhs));
}

} // namespace mlir::hop
