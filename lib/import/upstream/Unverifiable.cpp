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

static LogicalResult checkOp(Operation *op) {
  if (op->getName().getDialectNamespace() == "linalg")
    return checkLinalgOp(op);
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
