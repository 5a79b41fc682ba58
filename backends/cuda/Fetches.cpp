//===- Fetches.cpp - Reads that can be made early -------------------------===//

#include "backends/cuda/Fetches.h"
#include "backends/cuda/Team.h"
#include "dialects/hop/Loops.h"
#include "lib/layout/LayoutAssigner.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::hop::cuda {

Value skipCarries(Value view) {
  while (true) {
    auto argument = dyn_cast<BlockArgument>(view);
    auto loop = dyn_cast<WhileLoopOp>(
        argument ? argument.getOwner()->getParentOp() : view.getDefiningOp());
    if (!loop)
      return view;
    unsigned number = argument ? argument.getArgNumber()
                               : cast<OpResult>(view).getResultNumber();
    if (loop.getNextCarries()[number] != loop.getCarries()[number])
      return view;
    view = loop.getInits()[number];
  }
}

Value getBase(Value view) {
  view = skipCarries(view);
  while (auto cast = view.getDefiningOp<memref::ReinterpretCastOp>())
    view = skipCarries(cast.getSource());
  return view;
}

TypedAttr getConstantElement(Value view) {
  auto constant = getBase(view).getDefiningOp<ConstantBufferOp>();
  auto data = constant ? dyn_cast<SplatElementsAttr>(constant.getValue())
                       : SplatElementsAttr();
  return data ? data.getSplatValue<TypedAttr>() : TypedAttr();
}

bool isOnChip(Value view) {
  return getBase(view).getDefiningOp<memref::AllocaOp>() != nullptr;
}

bool isPerThread(Value view) {
  return llvm::all_of(getRootBuffers(view), [](Value root) {
    Operation *buffer = root.getDefiningOp();
    return buffer && buffer->hasAttr(kPerThreadAttr);
  });
}

FetchAnalysis::FetchAnalysis(ParallelOp instance) : instance(instance) {
  instance.walk([&](Operation *op) {
    for (BufferAccess access : getBufferAccesses(op))
      if (access.isWrite)
        for (Value root : getRootBuffers(access.view))
          writers[root].push_back(op);
  });
}

bool FetchAnalysis::isWrittenIn(Operation *outer, Value view) const {
  return llvm::any_of(getRootBuffers(view), [&](Value root) {
    auto found = writers.find(root);
    return found != writers.end() &&
           llvm::any_of(found->second, [&](Operation *writer) {
             return outer->isAncestor(writer);
           });
  });
}

/// Whether `index` is the same in every trip of `loop` (`Once`), or follows
/// from its counter (`Ahead`).
static Fetch::Kind classifyIndex(Value index, WhileLoopOp loop) {
  Fetch::Kind kind = Fetch::Once;
  SetVector<Value> needed;
  needed.insert(index);
  for (size_t i = 0; i < needed.size(); ++i) {
    Operation *op = needed[i].getDefiningOp();
    if (isDefinedOutside(loop, needed[i]))
      continue;
    if (loop.getCounted() && needed[i] == loop.getCarries().front())
      kind = Fetch::Ahead;
    else if (op && isScalarArithmetic(op))
      needed.insert_range(op->getOperands());
    else
      return Fetch::Late;
  }
  return kind;
}

static Fetch::Kind classifyView(Value view, WhileLoopOp loop) {
  if (isDefinedOutside(loop, view))
    return Fetch::Once;
  auto cast = view.getDefiningOp<memref::ReinterpretCastOp>();
  if (!cast || !isDefinedOutside(loop, getBase(view)))
    return Fetch::Late;
  return cast.getOffsets().empty()
             ? Fetch::Once
             : classifyIndex(cast.getOffsets().front(), loop);
}

Fetch FetchAnalysis::classify(OpOperand &use) const {
  Value view = skipCarries(use.get());
  if (getConstantElement(view))
    return {Fetch::Constant, nullptr};
  // A buffer that a branch picked has no known size.
  Value base = getBase(view);
  if (isOnChip(view) || getRootBuffers(base).front() != base)
    return {};

  SmallVector<WhileLoopOp> loops;
  for (Operation *outer = use.getOwner();
       (outer = outer->getParentOp()) != instance;)
    if (auto loop = dyn_cast<WhileLoopOp>(outer))
      loops.push_back(loop);
  for (WhileLoopOp loop : llvm::reverse(loops)) {
    bool isConditional =
        !loop.getCounted() || use.getOwner()->getBlock() != loop.getBody();
    // What the instance would not have read, another may be writing.
    if (isWrittenIn(loop, view) ||
        (isConditional && isWrittenIn(instance, view)))
      continue;
    if (Fetch::Kind kind = classifyView(view, loop); kind != Fetch::Late)
      return {kind, loop, isConditional};
  }
  return {};
}

} // namespace mlir::hop::cuda
