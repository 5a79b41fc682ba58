//===- StageBody.cpp - The arithmetic of a stage --------------------------===//

#include "backends/common/codegen/StageBody.h"
#include "backends/common/math/Expansions.h"
#include "dialects/hop/Marks.h"
#include "dialects/hop/TensorBuilder.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::hop {

using Values = StageBody::Values;

Type withLanes(Type elementType, int64_t lanes) {
  return lanes == 1 ? elementType : VectorType::get(lanes, elementType);
}

/// Copies a scalar op, with as many lanes as `like` has.
static void copy(CodeBuilder &b, Operation &op, Type like, IRMapping &copies) {
  Type type = op.getResult(0).getType();
  if (auto vector = dyn_cast<VectorType>(like))
    type = vector.clone(type);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    copies.map(constant.getResult(), createSplat(b, type, constant.getValue()));
  else
    b.clone(op, copies)->getResult(0).setType(type);
}

static Values lookUp(const IRMapping &copies, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value x) { return copies.lookup(x); });
}

static Values run(CodeBuilder &b, Block &block, ValueRange arguments,
                  bool isInOrder = false) {
  IRMapping copies;
  copies.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator()) {
    copy(b, op, arguments.front().getType(), copies);
    if (isInOrder && kTieBreak.isOn(&op)) {
      Type type = copies.lookup(op.getResult(0)).getType();
      copies.map(op.getResult(0), createSplat(b, type, b.getBoolAttr(false)));
    }
  }
  return lookUp(copies, block.back().getOperands());
}

Values StageBody::getIdentities(CodeBuilder &b, int64_t lanes) const {
  return llvm::map_to_vector(llvm::seq(getNumReductions()), [&](size_t i) {
    TypedAttr identity = stage.getIdentity(i);
    return createSplat(b, withLanes(identity.getType(), lanes), identity);
  });
}

Values StageBody::combine(CodeBuilder &b, ValueRange lhs, ValueRange rhs,
                          bool isInOrder) const {
  size_t count = getNumReductions();
  Values results;
  for (size_t first = 0; first < lhs.size(); first += count) {
    Values both(lhs.slice(first, count));
    llvm::append_range(both, rhs.slice(first, count));
    if (Block *combiner = stage.getCombiner()) {
      llvm::append_range(results, run(b, *combiner, both, isInOrder));
      continue;
    }
    for (size_t i : llvm::seq(count)) {
      auto product = both[count + i].getDefiningOp<arith::MulFOp>();
      // Not math.fma, which is a call of libm on a CPU that lacks it.
      if (product && isFloatSum(i))
        results.push_back(LLVM::FMulAddOp::create(b, product.getLhs(),
                                                  product.getRhs(), both[i]));
      else
        results.push_back(
            TensorBuilder(b.getLoc(), b)
                .combine(stage.getKind(i), both[i], both[count + i]));
    }
  }
  return results;
}

Values StageBody::evaluate(CodeBuilder &b, int64_t lanes, ValueRange inputs,
                           ValueRange totals,
                           function_ref<Value(int64_t)> getPosition,
                           ValueRange arePresent) const {
  Block *body = stage.getBody();
  IRMapping copies;
  copies.map(body->getArguments(), inputs);
  auto copyUpTo = [&](Operation *op, Operation *end) {
    for (; op != end; op = op->getNextNode()) {
      if (auto position = dyn_cast<PositionOp>(op))
        copies.map(position.getResult(), getPosition(position.getDim()));
      else if (auto piece = dyn_cast<PieceOp>(op))
        copies.map(piece.getResult(), b.createOrFold<arith::SelectOp>(
                                          arePresent[piece.getInputNumber()],
                                          inputs[piece.getInputNumber()],
                                          copies.lookup(piece.getOtherwise())));
      else
        copy(b, *op, withLanes(b.getI1Type(), lanes), copies);
    }
  };
  auto evaluateFrom = [&](Operation *first) {
    copyUpTo(first, &body->back());
    Values results = lookUp(copies, stage.getYielded());
    MutableArrayRef<Value> terms =
        MutableArrayRef(results).take_back(totals.size());
    // The loops over several dimensions may nest in any order.
    bool isInOrder = stage.getReduced().size() == 1;
    llvm::copy(combine(b, totals, terms, isInOrder), terms.begin());
    return results;
  };
  auto mask = cast_if_present<MaskOp>(stage.getMask());
  if (!mask)
    return evaluateFrom(&body->front());

  copyUpTo(&body->front(), mask);
  Value isActive = copies.lookup(mask.getCondition());
  Values skipped = lookUp(copies, mask.getOtherwise());
  llvm::append_range(skipped, totals);
  if (lanes == 1)
    return b.computeIf(isActive, skipped,
                       [&] { return evaluateFrom(mask->getNextNode()); });
  Value isAnyActive =
      vector::ReductionOp::create(b, vector::CombiningKind::OR, isActive);
  return b.computeIf(isAnyActive, skipped, [&] {
    Values results = evaluateFrom(mask->getNextNode());
    for (auto [result, otherwise] : llvm::zip(results, skipped))
      result = arith::SelectOp::create(b, isActive, result, otherwise);
    return results;
  });
}

Values StageBody::finish(CodeBuilder &b, ValueRange arguments) const {
  Block *epilogue = stage.getEpilogue();
  return epilogue ? run(b, *epilogue, arguments) : Values(arguments);
}

} // namespace mlir::hop
