//===- Activity.cpp - Which values carry a gradient -----------------------===//

#include "lib/autodiff/Activity.h"
#include "dialects/hop/Loops.h"
#include "lib/autodiff/DifferentiableOp.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::hop {

using Values = SmallVector<Value>;

/// Where an operand of a loop, or a value that its body yields, goes.
static Values followLoop(Loop loop, OpOperand &use) {
  unsigned number = use.getOperandNumber();
  if (number < loop.getNumCarries())
    return {loop.getBody()->getArgument(number), loop->getResult(number)};
  if (use.getOwner() == loop.getOp())
    return {loop.getBody()->getArgument(number)};
  return {loop->getResult(number)};
}

/// The values that may change, to first order, with the float that `use` reads.
static Values getDependents(OpOperand &use) {
  Operation *op = use.getOwner();
  bool isYield = isa<YieldOp>(op);
  Operation *owner = isYield ? op->getParentOp() : op;
  if (std::optional<Loop> loop = Loop::match(owner))
    return followLoop(*loop, use);
  if (isYield) {
    unsigned number = use.getOperandNumber();
    if (number >= owner->getNumResults() ||
        (hasCustomRule(owner) && op->getParentRegion() != &owner->getRegion(0)))
      return {};
    return {owner->getResult(number)};
  }
  if (auto rule = dyn_cast<DifferentiableOp>(op);
      rule && rule.hasZeroDerivative())
    return {};
  return llvm::filter_to_vector(Values(op->getResults()), isInexact);
}

Activity::Activity(ValueRange inputs, ValueRange outputs) {
  // Each value that varies with the inputs, and those that it varies through.
  DenseMap<Value, Values> sources;
  Values worklist(inputs);
  for (Value input : inputs)
    sources.try_emplace(input);
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    for (OpOperand &use : value.getUses()) {
      for (Value dependent : getDependents(use)) {
        auto [entry, isNew] = sources.try_emplace(dependent);
        entry->second.push_back(value);
        if (isNew)
          worklist.push_back(dependent);
      }
    }
  }

  worklist.assign(outputs.begin(), outputs.end());
  while (!worklist.empty()) {
    auto entry = sources.find(worklist.pop_back_val());
    if (entry != sources.end() && active.insert(entry->first).second)
      llvm::append_range(worklist, entry->second);
  }
}

SmallVector<Value> Activity::getActiveCaptures(Operation *op) const {
  SetVector<Value> captures;
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    if (isActive(use->get()) &&
        llvm::any_of(getDependents(*use),
                     [&](Value dependent) { return isActive(dependent); }))
      captures.insert(use->get());
  });
  return Values(captures.getArrayRef());
}

LogicalResult Activity::checkCaptures(Operation *op) const {
  Values captures = getActiveCaptures(op);
  if (captures.empty())
    return success();
  InFlightDiagnostic error = op->emitOpError(
      "captures a value that needs a gradient, which its rule cannot give; "
      "pass the value as an input, or through hop.stop_gradient");
  error.attachNote(captures.front().getLoc()) << "the captured value";
  return error;
}

void Activity::extendToCopies(const IRMapping &copies) {
  for (auto [original, copy] : copies.getValueMap()) {
    if (isActive(original))
      active.insert(copy);
  }
}

} // namespace mlir::hop
