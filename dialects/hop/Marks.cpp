//===- Marks.cpp - Checks marks, and reads their older spellings ----------===//

#include "dialects/hop/Marks.h"
#include "dialects/hop/KernelOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#define GET_ATTRDEF_CLASSES
#include "dialects/hop/HopAttributes.cpp.inc"

namespace mlir::hop {

void HopDialect::registerMarks() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/hop/HopAttributes.cpp.inc"
      >();
}

TeamAttr getTeam(Operation *op) {
  // Version 1: hop.scope = "warp", hop.team = array<i64: blocks, threads>.
  auto sizes = op->getAttrOfType<DenseI64ArrayAttr>(kTeam.name);
  if (!sizes || sizes.size() != 2)
    return kTeam.get(op);
  auto name = op->getAttrOfType<StringAttr>("hop.scope");
  auto scope = name ? symbolizeInstanceScope(name) : std::nullopt;
  return scope ? TeamAttr::get(op->getContext(), *scope, sizes[0], sizes[1])
               : nullptr;
}

TilingAttr getTiling(Operation *op) {
  // Version 1: the four numbers of each dimension, in one array.
  auto flat = op->getAttrOfType<DenseI64ArrayAttr>(kTiling.name);
  if (!flat || flat.size() % 4 != 0)
    return kTiling.get(op);
  SmallVector<DimTilingAttr> dims;
  for (ArrayRef<int64_t> n = flat; !n.empty(); n = n.drop_front(4))
    dims.push_back(
        DimTilingAttr::get(op->getContext(), n[0], n[1], n[2], n[3]));
  return TilingAttr::get(op->getContext(), dims);
}

static bool hasValidTeam(Operation *op) {
  TeamAttr team = getTeam(op);
  return team && isa<ParallelOp>(op) && team.getBlocks() > 0 &&
         team.getThreads() >= 0;
}

static bool hasValidTiling(Operation *op) {
  TilingAttr tiling = getTiling(op);
  auto stage = dyn_cast<StageOp>(op);
  return tiling && stage && stage.getShapeAttr() &&
         tiling.getDims().size() == stage.getShape().size() &&
         llvm::all_of(stage.getShape(), [](int64_t n) { return n > 0; }) &&
         llvm::all_of(tiling.getDims(), [](DimTilingAttr dim) {
           return dim.getThreads() > 0 && dim.getRun() > 0 &&
                  dim.getBlocks() > 0 &&
                  dim.getStride() >= (dim.getThreads() > 1 ? 1 : 0);
         });
}

LogicalResult HopDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute mark) {
  auto expect = [&](bool holds, StringRef what) -> LogicalResult {
    if (holds)
      return success();
    return op->emitOpError()
           << "expects " << mark.getName().strref() << " to be " << what
           << ", but got " << mark.getValue();
  };
  auto isBetween = [&](int64_t least, int64_t most) {
    auto number = dyn_cast<IntegerAttr>(mark.getValue());
    return number && number.getType().isSignlessInteger() &&
           number.getValue().sge(least) && number.getValue().sle(most);
  };
  StringRef name = mark.getName();
  if (name == kTeam.name)
    return expect(hasValidTeam(op),
                  "a #hop.team of one block or more, on a hop.parallel");
  if (name == kTiling.name)
    return expect(hasValidTiling(op), "a #hop.tiling that gives threads to "
                                      "each dimension of a static hop.stage");
  if (name == kTypicalExtent.name)
    return expect(isBetween(1, INT32_MAX), "an integer from 1 to 2147483647");
  if (name == kAssociative.name)
    return expect(isBetween(0, INT32_MAX), "a count");
  if (name == kLoopName.name)
    return expect(isa<StringAttr>(mark.getValue()), "a string");
  if (name == kElements.name)
    return expect(isa<DenseResourceElementsAttr>(mark.getValue()),
                  "a dense_resource");
  bool isUnit = llvm::is_contained(
      {kAlone.name, kCotangent.name, kFirstWrite.name, kGradient.name,
       kIndependentSteps.name, kOnHost.name, kPerThread.name, kRunningSum.name,
       kSeparateStacks.name, kTieBreak.name, kWeightedSum.name},
      name);
  return expect(!isUnit || isa<UnitAttr>(mark.getValue()), "a unit");
}

LogicalResult HopDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                   unsigned,
                                                   NamedAttribute mark) {
  return verifyOperationAttribute(op, mark);
}

LogicalResult HopDialect::verifyRegionResultAttribute(Operation *op, unsigned,
                                                      unsigned,
                                                      NamedAttribute mark) {
  return verifyOperationAttribute(op, mark);
}

} // namespace mlir::hop
