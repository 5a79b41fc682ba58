//===- CustomJvpRule.cpp - A tangent that the user wrote ------------------===//
//
// The op stays where it is, and its rule reads its results, so every further
// differentiation uses the rule again.
//
// A linear rule is its own derivative in the tangents, at any point. Reverse
// mode gets its transpose that way. Forward mode gets it without the terms of
// the inputs that have no tangent.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/Loops.h"
#include "lib/autodiff/DifferentiableOp.h"
#include "lib/autodiff/ZeroCotangents.h"
#include "lib/transforms/decompose/Decompose.h"

namespace mlir::hop {

using Values = SmallVector<Value>;

static ValueRange getTangents(CustomJvpOp op) {
  return op.getRuleBlock()->getArguments().take_back(op.getNumOperands());
}

/// The floats in the rule that vary with its tangents.
static Activity findVarying(CustomJvpOp op) {
  Values all(getTangents(op));
  op.getRule().walk(
      [&](Operation *inner) { llvm::append_range(all, inner->getOperands()); });
  return {llvm::filter_to_vector(getTangents(op), isFloat), all};
}

/// A rule may apply its own function to tangents, as that of a solver does.
/// Such a call is linear as it is written, and its rule would never end.
static void dropRulesOnTangents(CustomJvpOp op) {
  while (true) {
    Activity varying = findVarying(op);
    WalkResult walk =
        op.getRule().walk<WalkOrder::PreOrder>([&](CustomJvpOp inner) {
          if (llvm::none_of(inner.getInputs(), [&](Value input) {
                return varying.isActive(input);
              }))
            return WalkResult::skip();
          dropCustomRule(inner);
          return WalkResult::interrupt();
        });
    if (!walk.wasInterrupted())
      return;
  }
}

static bool isLinear(Operation *op, const Activity &varying) {
  auto varies = [&](Value value) { return varying.isActive(value); };
  int64_t count = llvm::count_if(op->getOperands(), varies);
  if (count == 0)
    return true;
  if (isa<arith::MulFOp, MatmulOp, ConvolutionOp>(op))
    return count == 1;
  if (isa<arith::DivFOp>(op))
    return !varies(op->getOperand(1));
  if (isa<math::FmaOp>(op))
    return !varies(op->getOperand(0)) || !varies(op->getOperand(1));
  if (auto solve = dyn_cast<SolveTriangularOp>(op))
    return !varies(solve.getMatrix());
  if (isa<arith::CmpFOp>(op))
    return isReadOnlyByGuards(op->getResult(0));
  if (isElementwise(op) || isa<ReduceOp>(op))
    return isa<arith::ExtFOp, arith::TruncFOp>(op) ||
           !getLinearOperands(op).empty();
  return !isa<ArgReduceOp, CompoundOp>(op);
}

/// The first op that keeps the rule from being linear in its tangents, or null.
static Operation *findNonlinearOp(CustomJvpOp op) {
  Activity varying = findVarying(op);
  Operation *found = nullptr;
  op.getRule().walk([&](Operation *inner) {
    if (!found && !inner->use_empty() && !isLinear(inner, varying))
      found = inner;
  });
  return found;
}

namespace {

/// A copy of a rule, at tangents of 0.
struct RuleCopy {
  RuleCopy(TensorBuilder &b, CustomJvpOp op) {
    // Each tangent must be a value of its own, which nothing else uses.
    for (Value input : op.getInputs())
      tangents.push_back(CloneOp::create(b, b.zerosLike(input)));
    IRMapping copies;
    outputs =
        b.inlineCopy(op.getRuleBlock(), op.getRuleOperands(tangents), copies);
    for (Operation &original : op.getRuleBlock()->without_terminator())
      ops.push_back(copies.lookup(&original));
  }

  Values tangents, outputs;
  SmallVector<Operation *> ops;
};

} // namespace

static LogicalResult pullBackCustomJvp(CustomJvpOp op, ReverseSweep &sweep) {
  if (failed(sweep.getActivity().checkCaptures(op)))
    return failure();
  dropRulesOnTangents(op);
  if (Operation *culprit = findNonlinearOp(op)) {
    InFlightDiagnostic error =
        op.emitOpError("has a rule that is not linear in its tangents, so "
                       "reverse mode cannot transpose it; use hop.custom_vjp");
    error.attachNote(culprit->getLoc())
        << "this " << culprit->getName() << " depends on a tangent";
    return error;
  }
  Values cotangents = sweep.takeIfAny(op.getResults());
  RuleCopy rule(sweep.getBuilder(), op);
  FailureOr<Values> shares =
      sweep.runApart(rule.ops, sweep.whereActive(rule.tangents, op.getInputs()),
                     rule.outputs, cotangents);
  if (succeeded(shares))
    sweep.add(sweep.whereActive(op.getInputs(), op.getInputs()), *shares);
  return shares;
}

/// Whether the rule is linear, and does nothing else with its tangents.
static bool isPlainlyLinear(CustomJvpOp op) {
  Activity varying = findVarying(op);
  auto varies = [&](Value value) { return varying.isActive(value); };
  return llvm::all_of(*op.getRuleBlock(), [&](Operation &inner) {
    if (inner.getNumRegions() != 0 ||
        isa<CallbackOp, StopGradientOp, arith::CmpFOp>(inner))
      return llvm::none_of(getOperandsAndCaptures(&inner), varies);
    return isLinear(&inner, varying);
  });
}

/// The rule's tangents, with no work for the inputs that have none.
static Values applyLinearRule(CustomJvpOp op, ForwardSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  RuleCopy rule(b, op);
  Values moving;
  for (unsigned number : sweep.findActive(op.getInputs()))
    moving.push_back(rule.tangents[number]);
  ForwardSweep inner(op, Activity(moving, rule.outputs));
  for (auto [input, zeros] : llvm::zip(op.getInputs(), rule.tangents))
    inner.setTangent(zeros, sweep.getTangent(input));
  (void)inner.run(rule.ops);
  return llvm::map_to_vector(
      rule.outputs, [&](Value output) { return inner.getTangent(output); });
}

static LogicalResult pushForwardCustomJvp(CustomJvpOp op, ForwardSweep &sweep) {
  if (failed(sweep.getActivity().checkCaptures(op)))
    return failure();
  bool hasZeros = llvm::any_of(op.getInputs(), [&](Value input) {
    return isFloat(input) && !sweep.getTangent(input);
  });
  Values tangents;
  if (hasZeros && isPlainlyLinear(op)) {
    tangents = applyLinearRule(op, sweep);
  } else {
    Values given = llvm::map_to_vector(op.getInputs(), [&](Value input) {
      return sweep.getTangentOrZeros(input);
    });
    tangents = sweep.getBuilder().inlineCopy(op.getRuleBlock(),
                                             op.getRuleOperands(given));
  }
  for (unsigned number : sweep.findActive(op.getResults())) {
    Value result = op.getResult(number), tangent = tangents[number];
    sweep.setTangent(result,
                     tangent ? tangent : sweep.getBuilder().zerosLike(result));
  }
  return success();
}

void attachCustomJvpRule(MLIRContext &context) {
  attachRule<CustomJvpOp, pullBackCustomJvp, pushForwardCustomJvp>(context);
}

} // namespace mlir::hop
