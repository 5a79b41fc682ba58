//===- ReverseSweep.cpp - Visits a block backwards ------------------------===//

#include "lib/autodiff/ReverseSweep.h"
#include "lib/autodiff/Autodiff.h"
#include "lib/autodiff/DifferentiableOp.h"

namespace mlir::hop {

using Values = ReverseSweep::Values;

Values ReverseSweep::whereActive(ValueRange values, ValueRange deciders) const {
  Values chosen;
  for (auto [value, decider] : llvm::zip_equal(values, deciders)) {
    if (isActive(decider))
      chosen.push_back(value);
  }
  return chosen;
}

void ReverseSweep::add(Value primal, Value cotangent) {
  if (isActive(primal))
    adjoints[primal].add(getBuilder(), cotangent);
}

void ReverseSweep::add(ValueRange primals, ArrayRef<Value> cotangents) {
  for (auto [primal, cotangent] : llvm::zip_equal(primals, cotangents)) {
    if (cotangent)
      add(primal, cotangent);
  }
}

void ReverseSweep::addPart(Value primal, Adjoint::Slice slice) {
  if (isActive(primal))
    adjoints[primal].add(std::move(slice));
}

void ReverseSweep::addPart(Value primal, Adjoint::Update update) {
  if (isActive(primal))
    adjoints[primal].add(std::move(update));
}

Value ReverseSweep::take(Value primal) {
  Value sum = std::move(adjoints[primal]).build(getBuilder(), primal);
  adjoints.erase(primal);
  return sum;
}

Values ReverseSweep::take(ValueRange primals) {
  return llvm::map_to_vector(primals, [&](Value value) { return take(value); });
}

Values ReverseSweep::takeIfAny(ValueRange primals) {
  return llvm::map_to_vector(primals, [&](Value value) {
    return hasAdjoint(value) ? take(value) : Value();
  });
}

LogicalResult ReverseSweep::run(ArrayRef<Operation *> ops) {
  for (Operation *op : llvm::reverse(ops)) {
    if (llvm::none_of(op->getResults(),
                      [&](Value result) { return hasAdjoint(result); }))
      continue;
    getBuilder().setLoc(op->getLoc());
    if (auto compound = dyn_cast<CompoundOp>(op)) {
      add(op->getOperands(),
          compound.pullBack(getBuilder(), take(op->getResult(0))));
      continue;
    }
    auto rule = dyn_cast<DifferentiableOp>(op);
    if (!rule)
      return op->emitOpError("has no derivative rule, but a gradient must pass "
                             "through it; give it one with hop.custom_vjp, or "
                             "cut it off with hop.stop_gradient");
    if (failed(rule.pullBack(*this)))
      return failure();
  }
  return success();
}

LogicalResult ReverseSweep::runOnCopy(Block *block, ValueRange arguments,
                                      ArrayRef<Value> cotangents) {
  IRMapping copies;
  Values yielded = getBuilder().inlineCopy(block, arguments, copies);
  shared.activity.extendToCopies(copies);
  add(yielded, cotangents);
  SmallVector<Operation *> ops;
  for (Operation &op : block->without_terminator()) {
    Operation *copy = copies.lookup(&op);
    if (copy->getNumResults() != 0)
      ops.push_back(copy);
    dropCallbacks(copy);
  }
  return run(ops);
}

FailureOr<Values> ReverseSweep::runApart(ArrayRef<Operation *> ops,
                                         ValueRange inputs, ValueRange outputs,
                                         ArrayRef<Value> cotangents) {
  Differentiation own{getBuilder(), Activity(inputs, outputs)};
  ReverseSweep sweep(own);
  sweep.add(outputs, cotangents);
  if (failed(sweep.run(ops)))
    return failure();
  llvm::append_range(shared.replacements, own.replacements);
  return sweep.take(inputs);
}

} // namespace mlir::hop
