//===- Liveness.cpp - Which values of a loop are needed -------------------===//

#include "dialects/hop/Liveness.h"

namespace mlir::hop {

Liveness::Liveness(Loop loop) : root(loop.getOp()) {
  markCommonInputs(root);
  for (OpResult result : root->getResults()) {
    if (!result.use_empty())
      visit(result);
  }
  root->walk([&](Operation *op) { markIfEffectful(op); });
  while (!worklist.empty())
    visit(worklist.pop_back_val());
}

void Liveness::mark(Value value) {
  if (!isDefinedOutside(root, value) && live.insert(value).second)
    worklist.push_back(value);
}

/// Marks what all the results of `op` need: for control flow, what decides
/// whether and how often its regions run, and for any other op, all that it
/// reads.
void Liveness::markCommonInputs(Operation *op) {
  if (auto loop = dyn_cast<WhileLoopOp>(op)) {
    mark(loop.getCondition());
  } else if (auto cond = dyn_cast<CondOp>(op)) {
    mark(cond.getPredicate());
  } else if (auto scan = dyn_cast<ScanOp>(op)) {
    if (scan.getDynamicLength())
      mark(scan.getDynamicLength());
  } else {
    for (Value input : getOperandsAndCaptures(op))
      mark(input);
  }
}

void Liveness::markIfEffectful(Operation *op) {
  if (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
      isMemoryEffectFree(op))
    return;
  for (; op != root; op = op->getParentOp())
    markCommonInputs(op);
}

void Liveness::visit(OpResult result) {
  Operation *op = result.getOwner();
  unsigned number = result.getResultNumber();
  markCommonInputs(op);
  if (std::optional<Loop> loop = Loop::match(op)) {
    mark(loop->getNext(number));
    if (number < loop->getNumCarries())
      mark(loop->getInit(number));
  } else if (auto cond = dyn_cast<CondOp>(op)) {
    mark(cond.getThenYield().getOperand(number));
    mark(cond.getElseYield().getOperand(number));
  }
}

void Liveness::visit(Value value) {
  if (auto result = dyn_cast<OpResult>(value))
    return visit(result);
  unsigned number = cast<BlockArgument>(value).getArgNumber();
  if (auto loop = Loop::match(value.getParentBlock()->getParentOp())) {
    mark((*loop)->getOperand(number));
    if (number < loop->getNumCarries())
      mark(loop->getNext(number));
  }
}

} // namespace mlir::hop
