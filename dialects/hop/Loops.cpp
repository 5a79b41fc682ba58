//===- Loops.cpp - What scans and while loops have in common --------------===//

#include "dialects/hop/Loops.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::hop {

std::optional<Loop> Loop::match(Operation *op) {
  if (auto scan = dyn_cast<ScanOp>(op))
    return Loop(scan);
  if (auto loop = dyn_cast<WhileLoopOp>(op))
    return Loop(loop);
  return std::nullopt;
}

SmallVector<Value, 2> Loop::getArguments(unsigned carry) const {
  SmallVector<Value, 2> arguments;
  for (Region &region : op->getRegions())
    arguments.push_back(region.getArgument(carry));
  return arguments;
}

SmallVector<Value> getOperandsAndCaptures(Operation *op) {
  SmallVector<Value> values(op->getOperands());
  visitUsedValuesDefinedAbove(
      op->getRegions(), [&](OpOperand *use) { values.push_back(use->get()); });
  return values;
}

} // namespace mlir::hop
