//===- Unverifiable.cpp - Ops that crash upstream's verifiers -------------===//

#include "lib/import/upstream/Unverifiable.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::hop {

static constexpr const char *kCachedMaps = "linalg.memoized_indexing_maps";

static LogicalResult checkMaps(Operation *op, Attribute list) {
  auto maps = dyn_cast<ArrayAttr>(list);
  if (!maps || maps.size() != op->getNumOperands() ||
      !llvm::all_of(maps, llvm::IsaPred<AffineMapAttr>))
    return op->emitOpError("expects one indexing map for each operand");
  bool isMatmul = op->getName().getStringRef().ends_with("matmul");
  for (AffineMap map : maps.getAsValueRange<AffineMapAttr>()) {
    if (map.getNumDims() !=
        cast<AffineMapAttr>(maps[0]).getValue().getNumDims())
      return op->emitOpError("expects indexing maps of the same loops");
    if (isMatmul && map.getNumResults() == 0)
      return op->emitOpError("expects each indexing map to have a result");
  }
  return success();
}

static LogicalResult checkLinalgOp(Operation *op) {
  for (Region &region : op->getRegions()) {
    if (!region.hasOneBlock() || region.front().empty())
      return op->emitOpError("expects a body of one block, which yields");
  }
  for (StringRef name : {"indexing_maps", kCachedMaps}) {
    if (Attribute maps = op->getAttr(name); maps && failed(checkMaps(op, maps)))
      return failure();
  }
  op->removeDiscardableAttr(kCachedMaps);
  return success();
}

/// The operands that the tiles of a `linalg.pack` or the bounds of an
/// `affine.parallel` call for.
static int64_t countNeededOperands(Operation *op) {
  int64_t count = 0;
  if (auto tiles = op->getAttrOfType<DenseI64ArrayAttr>("static_inner_tiles")) {
    // The source, the destination and any padding value come first.
    auto sizes = op->getAttrOfType<DenseI32ArrayAttr>("operandSegmentSizes");
    count = int64_t{2} + (sizes && sizes.size() > 2 ? sizes[2] : 0) +
            llvm::count(tiles.asArrayRef(), ShapedType::kDynamic);
  }
  for (StringRef name : {"lowerBoundsMap", "upperBoundsMap"}) {
    if (auto map = op->getAttrOfType<AffineMapAttr>(name))
      count += map.getValue().getNumInputs();
  }
  return count;
}

static LogicalResult checkOp(Operation *op) {
  if (countNeededOperands(op) > int64_t(op->getNumOperands()))
    return op->emitOpError("has fewer operands than its attributes refer to");
  if (op->getName().getDialectNamespace() == "linalg")
    return checkLinalgOp(op);
  // Their verifiers check almost nothing before they use it.
  if (op->getName().getStringRef().starts_with("affine.dma_"))
    return op->emitOpError("is not supported");
  if (auto concat = dyn_cast<tensor::ConcatOp>(op);
      concat && concat.getDimAttr() &&
      concat.getDimAttr().getValue().isNegative())
    return op->emitOpError("expects a dimension that is not negative");
  // The verifier makes a list of as many types as the result has elements.
  if (isa<tensor::FromElementsOp>(op) && op->getNumResults() == 1) {
    auto type = dyn_cast<RankedTensorType>(op->getResultTypes()[0]);
    uint64_t count = 1;
    for (int64_t extent : type ? type.getShape() : ArrayRef<int64_t>())
      count = llvm::SaturatingMultiply<uint64_t>(count, extent);
    if (count > op->getNumOperands())
      return op->emitOpError("has fewer operands than its result has elements");
  }
  return success();
}

LogicalResult checkVerifiable(Operation *root) {
  return failure(
      root->walk([](Operation *op) { return WalkResult(checkOp(op)); })
          .wasInterrupted());
}

} // namespace mlir::hop
