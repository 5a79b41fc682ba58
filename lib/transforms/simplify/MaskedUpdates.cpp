//===- MaskedUpdates.cpp - Selects only what an update touches ------------===//
//
//   %new = dynamic_update_slice %buffer[%t], %h
//   select %p, %new, %buffer
//
// becomes
//
//   dynamic_update_slice %buffer[%t], (select %p[%t], %h, %buffer[%t])
//
// The two sides differ only in the window, so this holds for any mask. The
// update can then be done in place, and its gradient costs one window too.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/TensorBuilder.h"
#include "lib/analysis/Cost.h"
#include "lib/transforms/simplify/Simplify.h"
#include "lib/transforms/simplify/Steps.h"

namespace mlir::hop {

using Updates = SmallVector<DynamicUpdateSliceOp>;

/// The updates that make `changed` from `buffer`, last first. There are none if
/// one pass over the buffer is as cheap as touching their windows.
static Updates findUpdates(Value changed, Value buffer, Block *block) {
  constexpr double kLeastElements = 64, kMostShare = 0.25;
  Updates updates;
  double touched = 0, whole = estimateElements(buffer);
  if (whole < kLeastElements)
    return {};
  while (changed != buffer) {
    auto update = changed.getDefiningOp<DynamicUpdateSliceOp>();
    if (!update || update->getBlock() != block)
      return {};
    updates.push_back(update);
    touched += estimateElements(update.getUpdate());
    changed = update.getInput();
  }
  return touched <= kMostShare * whole ? updates : Updates();
}

static Value readWindow(TensorBuilder &b, Value tensor,
                        DynamicUpdateSliceOp update) {
  if (!isa<TensorType>(tensor.getType()))
    return tensor;
  MixedShape sizes = llvm::map_to_vector(update.getDims(), [&](int64_t dim) {
    return b.extent(update.getUpdate(), dim);
  });
  return b.dynamicSlice(tensor, update.getStarts(), update.getDims(), sizes,
                        update.getInBounds());
}

/// An update stays if other ops may read what it wrote. Its window is then put
/// back where the mask says so.
template <bool IsChangedIfTrue>
static Value selectInWindows(TensorBuilder &b, arith::SelectOp op) {
  Value changed = IsChangedIfTrue ? op.getTrueValue() : op.getFalseValue();
  Value buffer = IsChangedIfTrue ? op.getFalseValue() : op.getTrueValue();
  Updates updates = findUpdates(changed, buffer, op->getBlock());
  if (updates.empty())
    return nullptr;
  Value result = changed.hasOneUse() ? updates.front().getInput() : changed;
  for (DynamicUpdateSliceOp update : updates) {
    Value mask = readWindow(b, op.getCondition(), update);
    Value old = readWindow(b, buffer, update);
    Value written = update == updates.front() ? update.getUpdate()
                                              : readWindow(b, result, update);
    Value window = IsChangedIfTrue ? b.select(mask, written, old)
                                   : b.select(mask, old, written);
    result = b.dynamicUpdateSlice(result, update.getStarts(), window,
                                  update.getDims(), update.getInBounds());
  }
  return result;
}

/// Both sides are updates of one buffer. Those of the false side are made on
/// top of the others, where the mask is false.
static Value selectAmongUpdates(TensorBuilder &b, arith::SelectOp op) {
  Value buffer = op.getFalseValue();
  while (findUpdates(op.getTrueValue(), buffer, op->getBlock()).empty()) {
    auto update = buffer.getDefiningOp<DynamicUpdateSliceOp>();
    if (!update || !buffer.hasOneUse())
      return nullptr;
    buffer = update.getInput();
  }
  Updates updates = findUpdates(op.getFalseValue(), buffer, op->getBlock());
  if (updates.empty())
    return nullptr;
  Value result = b.select(op.getCondition(), op.getTrueValue(), buffer);
  for (DynamicUpdateSliceOp update : llvm::reverse(updates)) {
    Value mask = readWindow(b, op.getCondition(), update);
    Value window =
        b.select(mask, readWindow(b, result, update), update.getUpdate());
    result = b.dynamicUpdateSlice(result, update.getStarts(), window,
                                  update.getDims(), update.getInBounds());
  }
  return result;
}

void populateMaskedUpdatePatterns(RewritePatternSet &set) {
  addRules<arith::SelectOp, selectInWindows<true>, selectInWindows<false>,
           selectAmongUpdates>(set);
}

void narrowMaskedUpdates(Operation *root) {
  auto isUpdate = [](Value value) {
    // Tracing leaves views that change nothing.
    while (isa_and_present<ReshapeOp, FlipOp>(value.getDefiningOp()))
      value = value.getDefiningOp()->getOperand(0);
    return isa_and_present<DynamicUpdateSliceOp>(value.getDefiningOp());
  };
  WalkResult search = root->walk([&](arith::SelectOp op) {
    return WalkResult(success(llvm::none_of(op->getOperands(), isUpdate)));
  });
  if (search.wasInterrupted())
    canonicalize(root);
}

} // namespace mlir::hop
