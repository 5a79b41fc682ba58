//===- Hazards.cpp - Accesses that need a barrier between -----------------===//

#include "backends/cuda/Hazards.h"
#include "backends/cuda/ThreadMapping.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

namespace mlir::hop::cuda {
namespace {

/// Follows carries that are passed on unchanged back to their inits.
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

bool isFixedDuring(Operation *loop, Value value) {
  return !loop || !loop->isAncestor(value.getParentBlock()->getParentOp());
}

/// A number that divides any change in `index` between trips of `loop`. It is 0
/// if there is no change.
int64_t getStep(Value index, Operation *loop) {
  if (isFixedDuring(loop, index) || getConstantIntValue(index))
    return 0;
  Operation *op = index.getDefiningOp();
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op))
    return std::gcd(getStep(op->getOperand(0), loop),
                    getStep(op->getOperand(1), loop));
  if (auto product = dyn_cast_if_present<arith::MulIOp>(op))
    if (std::optional<int64_t> factor = getConstantIntValue(product.getRhs()))
      return getStep(product.getLhs(), loop) * std::abs(*factor);
  return 1;
}

/// A view whose shape and strides are known, and whose offset is
/// `variable + constant`, in elements of `base`.
struct Window {
  Value base, variable;
  int64_t constant = 0;
  ArrayRef<int64_t> shape, strides;

  /// The first offset and the length of what the view covers, leaving out the
  /// variable and each dimension whose stride is a multiple of `period`.
  std::pair<int64_t, int64_t> getSpan(int64_t period) const {
    int64_t first = constant, length = 1;
    for (auto [extent, stride] : llvm::zip(shape, strides)) {
      if (period != 0 && stride % period == 0)
        continue;
      first += std::min<int64_t>(0, (extent - 1) * stride);
      length += std::abs((extent - 1) * stride);
    }
    return {first, length};
  }
};

std::optional<Window> getWindow(Value view) {
  auto cast = view.getDefiningOp<memref::ReinterpretCastOp>();
  if (!cast || !cast.getSizes().empty() || !cast.getStrides().empty())
    return std::nullopt;
  Window window{skipCarries(cast.getSource()), nullptr, 0,
                cast.getStaticSizes(), cast.getStaticStrides()};
  // An offset counts from the start of the memory, whatever the source's own.
  while (auto inner = window.base.getDefiningOp<memref::ReinterpretCastOp>())
    window.base = skipCarries(inner.getSource());
  if (cast.getOffsets().empty()) {
    window.constant = cast.getStaticOffsets().front();
    return window;
  }
  window.variable = cast.getOffsets().front();
  while (auto sum = window.variable.getDefiningOp<arith::AddIOp>()) {
    std::optional<int64_t> left = getConstantIntValue(sum.getLhs()),
                           right = getConstantIntValue(sum.getRhs());
    if (!left && !right)
      break;
    window.constant += right ? *right : *left;
    window.variable = right ? sum.getLhs() : sum.getRhs();
  }
  return window;
}

/// Whether the windows' offsets differ modulo `period`, or outright if it is 0.
bool areApart(const Window &lhs, const Window &rhs, int64_t period) {
  auto [lhsFirst, lhsLength] = lhs.getSpan(period);
  auto [rhsFirst, rhsLength] = rhs.getSpan(period);
  int64_t gap = rhsFirst - lhsFirst;
  if (period == 0)
    return gap >= lhsLength || -gap >= rhsLength;
  gap = llvm::mod(gap, period);
  return gap >= lhsLength && gap + rhsLength <= period;
}

/// Recognises pieces of a concatenation, and the rows of a stack.
bool areWindowsSafe(const BlockAccess &earlier, const BlockAccess &later) {
  std::optional<Window> lhs = getWindow(earlier.view),
                        rhs = getWindow(later.view);
  Operation *loop = earlier.earlierTripOf;
  if (!lhs || !rhs || lhs->base != rhs->base ||
      lhs->variable != rhs->variable || !isFixedDuring(loop, lhs->base))
    return false;
  int64_t step = lhs->variable ? getStep(lhs->variable, loop) : 0;
  // A view that moves by more than its span is either where it was, or clear.
  if (earlier.view == later.view)
    return earlier.ownership && earlier.ownership == later.ownership &&
           lhs->getSpan(0).second <= step;
  return areApart(*lhs, *rhs, step) ||
         llvm::any_of(lhs->strides, [&](int64_t stride) {
           return areApart(*lhs, *rhs, std::gcd(stride, step));
         });
}

/// The planner lets buffers share the workspace if they are never live
/// together.
bool mayShareMemory(Value lhs, Value rhs, const Lifetimes &lifetimes) {
  return lhs == rhs || (lhs.getDefiningOp<memref::ViewOp>() &&
                        rhs.getDefiningOp<memref::ViewOp>() &&
                        !lifetimes.of(lhs).overlaps(lifetimes.of(rhs)));
}

} // namespace

SmallVector<BlockAccess> getBlockAccesses(Operation *op, int64_t blockThreads) {
  SmallVector<BlockAccess> accesses;
  auto add = [&](ValueRange views, bool isWrite,
                 std::optional<Ownership> ownership) {
    for (Value view : views)
      accesses.push_back({skipCarries(view), isWrite, ownership, nullptr,
                          getRootBuffers(view)});
  };
  if (auto stage = dyn_cast<StageOp>(op)) {
    int64_t lanes = getLanesInBlock(stage, blockThreads);
    Ownership points{lanes, stage.getReduced()}, results{lanes, {}};
    unsigned elementwise = stage.getNumElementwiseOutputs();
    add(stage.getInputs(), /*isWrite=*/false, points);
    add(stage.getInits(), /*isWrite=*/false, results);
    add(stage.getOuts().take_front(elementwise), /*isWrite=*/true, points);
    add(stage.getOuts().drop_front(elementwise), /*isWrite=*/true, results);
  } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
    add(load.getMemRef(), /*isWrite=*/false, std::nullopt);
  } else {
    // A copy is an elementwise stage, and so is the store of a rank-0 view.
    for (BufferAccess access : getBufferAccesses(op))
      add(access.view, access.isWrite, Ownership());
  }
  return accesses;
}

bool isHazard(const BlockAccess &earlier, const BlockAccess &later,
              const Lifetimes &lifetimes) {
  if (!earlier.isWrite && !later.isWrite)
    return false;
  bool mayOverlap = llvm::any_of(earlier.roots, [&](Value lhs) {
    return llvm::any_of(later.roots, [&](Value rhs) {
      return mayShareMemory(lhs, rhs, lifetimes);
    });
  });
  if (!mayOverlap)
    return false;
  // A view that is written has one address for each element.
  if (earlier.view == later.view &&
      isFixedDuring(earlier.earlierTripOf, earlier.view))
    return !earlier.ownership || earlier.ownership != later.ownership;
  return !areWindowsSafe(earlier, later);
}

} // namespace mlir::hop::cuda
