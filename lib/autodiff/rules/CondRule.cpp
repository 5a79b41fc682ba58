//===- CondRule.cpp - The gradient of a cond is a cond --------------------===//
//
// Each backward branch computes its forward branch again, and adds to the
// running adjoints of what that captures. The branch not taken never runs, so
// it cannot add 0 * NaN.
//
//===----------------------------------------------------------------------===//

#include "lib/autodiff/DifferentiableOp.h"

namespace mlir::hop {

static LogicalResult pullBackCond(CondOp cond, ReverseSweep &sweep) {
  using Values = SmallVector<Value>;
  Values cotangents = sweep.takeIfAny(cond.getResults());
  Values captures = sweep.getActiveCaptures(cond);
  Values running = sweep.takeIfAny(captures);

  bool hasFailed = false;
  auto buildBranch = [&](Block *block) {
    ReverseSweep branch = sweep.nest();
    branch.add(captures, running);
    hasFailed |= failed(branch.runOnCopy(block, {}, cotangents));
    return branch.take(captures);
  };
  CondOp backward = sweep.getBuilder().cond(
      cond.getPredicate(), [&] { return buildBranch(cond.getThenBlock()); },
      [&] { return buildBranch(cond.getElseBlock()); });
  sweep.add(captures, Values(backward.getResults()));
  return failure(hasFailed);
}

static LogicalResult pushForwardCond(CondOp cond, ForwardSweep &sweep) {
  SmallVector<unsigned> active = sweep.findActive(cond.getResults());
  auto buildBranch = [&](Block *block) {
    return sweep.withTangents(sweep.takeOps(block), active);
  };
  CondOp both = sweep.getBuilder().cond(
      cond.getPredicate(), [&] { return buildBranch(cond.getThenBlock()); },
      [&] { return buildBranch(cond.getElseBlock()); });
  sweep.replace(cond.getResults(), active, both.getResults());
  return sweep.retire(cond, both);
}

void attachCondRule(MLIRContext &context) {
  attachRule<CondOp, pullBackCond, pushForwardCond>(context);
}

} // namespace mlir::hop
