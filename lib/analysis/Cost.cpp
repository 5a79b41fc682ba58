//===- Cost.cpp - Estimates of size and work ------------------------------===//

#include "lib/analysis/Cost.h"
#include "dialects/hop/KernelOps.h"
#include "dialects/hop/Marks.h"
#include "dialects/hop/OpAxes.h"

namespace mlir::hop {

int64_t getTypicalExtent(Operation *op) {
  for (; op; op = op->getParentOp()) {
    if (IntegerAttr hint = kTypicalExtent.get(op))
      return hint.getInt();
  }
  return 256;
}

double estimateElements(Operation *op, ArrayRef<int64_t> shape) {
  // Sums of these, as in a minimum cut, must stay finite.
  constexpr double kPlenty = 1e30;
  double elements = 1;
  for (int64_t extent : shape)
    elements *= static_cast<double>(estimateExtent(op, extent));
  return std::min(kPlenty, elements);
}

double estimateElements(Value value) {
  if (!isa<ShapedType>(value.getType()))
    return 1;
  Block *block = value.getParentBlock();
  return estimateElements(block ? block->getParentOp() : nullptr,
                          shapeOf(value));
}

double estimateBytes(Value value) {
  Type type = value.getType();
  return estimateElements(value) *
         static_cast<double>(type.isIndex() ? 8 : elementBytes(type));
}

Value getStored(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getInput() : value;
}

double estimateTrips(Operation *loop) {
  constexpr double kTripsOfAWhileLoop = 16;
  if (auto scan = dyn_cast<ScanOp>(loop))
    return static_cast<double>(estimateExtent(loop, scan.getNumSteps()));
  auto counted = cast<WhileLoopOp>(loop);
  if (!counted.getCounted())
    return kTripsOfAWhileLoop;
  return static_cast<double>(getConstantIntValue(counted.getTripCount())
                                 .value_or(getTypicalExtent(loop)));
}

double estimateRuns(Operation *op, Operation *ancestor) {
  double runs = 1;
  while (op != ancestor && (op = op->getParentOp()) != ancestor)
    runs *= isa<LoopLikeOpInterface>(op) ? estimateTrips(op) : 1;
  return runs;
}

bool computesElements(Operation *op) {
  return getPointCost(op) > 0 && !isa<tensor::FromElementsOp>(op) &&
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

int64_t getPointCost(Operation *op) {
  if (auto costed = dyn_cast<CostOp>(op))
    return costed.getPointCost();
  if (auto stage = dyn_cast<StageOp>(op)) {
    int64_t cost = 0;
    for (Operation &scalar : stage.getBody()->without_terminator())
      cost += getPointCost(&scalar);
    return std::max<int64_t>(cost, 1);
  }
  if (isa<tensor::EmptyOp, arith::ConstantOp, PieceOp>(op))
    return 0;
  if (isa<math::AbsFOp, math::AbsIOp, math::FmaOp, math::IsFiniteOp>(op))
    return 1;
  if (isa<math::MathDialect>(op->getDialect()) || isa<SigmoidOp>(op))
    return 16;
  if (isa<ThreefryOp>(op))
    return 100;
  return isa<arith::DivFOp>(op) ? 4 : 1;
}

double estimatePoints(Operation *op) {
  if (auto stage = dyn_cast<StageOp>(op))
    return estimateElements(op, stage.getShape());
  auto costed = dyn_cast<CostOp>(op);
  if (!costed)
    return op->getNumResults() == 1 ? estimateElements(op->getResult(0)) : 1;
  double points = estimateElements(costed.getWritten());
  for (const OpAxis &axis : getOpAxes(op)) {
    if (!axis.isReduced())
      continue;
    auto [operand, dim] = axis.operandDims.front();
    points *= estimateElements(op, shapeOf(op->getOperand(operand))[dim]);
  }
  return points;
}

} // namespace mlir::hop
