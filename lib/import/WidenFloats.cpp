//===- WidenFloats.cpp - Computes on narrow floats in f32 -----------------===//
//
// Before:
//
//   hop.scan { %y = hop.matmul %h, %w : bf16 }
//
// After:
//
//   %wide = arith.extf %w
//   hop.scan { %y = arith.truncf (hop.matmul (arith.extf %h), %wide) }
//
// A value is widened outside the loops that capture it, so its gradient is
// summed in f32 and rounded once. Fusion lets a product read the narrow value
// again.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/TensorBuilder.h"
#include "lib/import/ElementTypes.h"

namespace mlir::hop {

static bool isNarrow(Value value) {
  return isNarrowFloat(elementTypeOf(value));
}

/// The view that gives `value`, if it depends on nothing but its input.
static Operation *getFixedView(Value value) {
  Operation *op = value.getDefiningOp();
  return op && isView(op) && op->getNumOperands() == 1 ? op : nullptr;
}

/// The outermost loop around `user` in which `value` never changes.
static Operation *findCapturingLoop(Value value, Operation *user) {
  while (Operation *view = getFixedView(value))
    value = view->getOperand(0);
  Operation *found = nullptr;
  while (user->getBlock() != value.getParentBlock()) {
    user = user->getParentOp();
    if (isa<LoopLikeOpInterface>(user))
      found = user;
  }
  return found;
}

static Value copyViews(TensorBuilder &b, Value value) {
  Operation *view = getFixedView(value);
  if (!view)
    return value;
  Value input = copyViews(b, view->getOperand(0));
  Operation *copy = b.clone(*view);
  copy->setOperand(0, input);
  return copy->getResult(0);
}

/// `value` as f32, for `user`.
static Value widen(Value value, Operation *user) {
  TensorBuilder b(user);
  Type type = withElements(value, b.getF32Type());
  if (auto repeated = value.getDefiningOp<BroadcastOp>())
    return BroadcastOp::create(b, type, widen(repeated.getInput(), user),
                               repeated.getDims(), repeated.getExtents());
  if (Operation *loop = findCapturingLoop(value, user)) {
    b.setInsertionPoint(loop);
    value = copyViews(b, value);
  }
  return arith::ExtFOp::create(b, type, value);
}

static bool computes(Operation *op) {
  if (isa<arith::SelectOp, arith::BitcastOp, arith::TruncFOp>(op))
    return false;
  // In a loop, widening the table would cost more than the rows that change.
  if (isa<ScatterAddOp>(op))
    return !op->getParentOfType<LoopLikeOpInterface>();
  return op->hasTrait<OpTrait::Elementwise>() ||
         isa<MatmulOp, ReduceOp, ArgReduceOp, IotaOp, CompoundOp>(op);
}

static void widenOp(Operation *op) {
  TensorBuilder b(op);
  Value result = op->getResult(0);
  if (isa<arith::ExtFOp>(op) && elementTypeOf(result).isF32()) {
    if (findCapturingLoop(op->getOperand(0), op)) {
      result.replaceAllUsesWith(widen(op->getOperand(0), op));
      op->erase();
    }
    return;
  }
  for (OpOperand &operand : op->getOpOperands()) {
    if (isNarrow(operand.get()))
      operand.set(widen(operand.get(), op));
  }
  if (!isNarrow(result))
    return;
  // An f32 would round a large integer a first time.
  bool isOfInteger =
      isa<arith::SIToFPOp, arith::UIToFPOp>(op) &&
      elementTypeOf(op->getOperand(0)).getIntOrFloatBitWidth() > 16;
  Type narrow = result.getType();
  result.setType(withElements(result, isOfInteger ? Type(b.getF64Type())
                                                  : b.getF32Type()));
  b.setInsertionPointAfter(op);
  auto rounded = arith::TruncFOp::create(b, narrow, result);
  result.replaceAllUsesExcept(rounded, rounded);
}

void widenNarrowFloats(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if ((llvm::any_of(op->getOperands(), isNarrow) ||
         llvm::any_of(op->getResults(), isNarrow)) &&
        computes(op))
      ops.push_back(op);
  });
  llvm::for_each(ops, widenOp);
}

} // namespace mlir::hop
