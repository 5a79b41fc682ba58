//===- LoopAdjoints.cpp - What a backward loop carries --------------------===//

#include "lib/autodiff/rules/LoopAdjoints.h"

namespace mlir::hop {

using Values = LoopAdjoints::Values;

SmallVector<unsigned> findActiveCarries(Loop loop, const Activity &activity) {
  return llvm::filter_to_vector(
      llvm::seq(loop.getNumCarries()), [&](unsigned carry) {
        return activity.isActive(loop.getBody()->getArgument(carry)) ||
               activity.isActive(loop->getResult(carry));
      });
}

LoopAdjoints::LoopAdjoints(ReverseSweep &sweep, Loop loop)
    : sweep(sweep), loop(loop),
      activeCarries(findActiveCarries(loop, sweep.getActivity())),
      captures(sweep.getActiveCaptures(loop.getOp())) {}

Values LoopAdjoints::takeInits() {
  Values inits;
  for (unsigned carry : activeCarries)
    inits.push_back(sweep.take(loop->getResult(carry)));
  llvm::append_range(inits, sweep.take(captures));
  return inits;
}

Values LoopAdjoints::buildStep(ValueRange carried, ValueRange arguments,
                               ArrayRef<Value> outputs) {
  Block *body = loop.getBody();
  unsigned numCarries = loop.getNumCarries();
  ReverseSweep step = sweep.nest();
  step.add(captures, Values(carried.drop_front(activeCarries.size())));
  Values cotangents(numCarries);
  for (auto [carry, adjoint] : llvm::zip(activeCarries, carried))
    cotangents[carry] = adjoint;
  llvm::append_range(cotangents, outputs);
  status = step.runOnCopy(body, arguments, cotangents);

  step.getBuilder().setLoc(loop->getLoc());
  Values next;
  for (unsigned carry : activeCarries)
    next.push_back(step.take(arguments[carry]));
  llvm::append_range(next, step.take(captures));
  Values slices = step.whereActive(arguments.drop_front(numCarries),
                                   body->getArguments().drop_front(numCarries));
  llvm::append_range(next, step.take(slices));
  return next;
}

LogicalResult LoopAdjoints::finish(ValueRange carried) {
  sweep.add(captures, Values(carried.drop_front(activeCarries.size())));
  for (auto [carry, adjoint] : llvm::zip(activeCarries, carried))
    sweep.add(loop.getInit(carry), adjoint);
  return status;
}

} // namespace mlir::hop
