//===- FuseMultiplyAdds.cpp - Chooses the multiplies that fuse ------------===//
//
//   %y = arith.addf (arith.mulf %a, %carry), (arith.mulf %b, %x)
//
// becomes
//
//   %product = arith.mulf %a, %carry fastmath<contract>
//   %y = arith.addf %product, (arith.mulf %b, %x) fastmath<contract>
//
// LLVM could choose by itself, but it would fuse each copy of an expression in
// its own way, and `x * a - max(x * a)` would no longer be 0 at the maximum. It
// also cannot tell which product the next step waits for.
//
//===----------------------------------------------------------------------===//

#include "backends/cpu/Passes.h"
#include "dialects/hop/HopOps.h"
#include "lib/analysis/Cost.h"

namespace mlir::hop {

#define GEN_PASS_DEF_FUSEMULTIPLYADDSPASS
#include "backends/cpu/Passes.h.inc"

/// Whether `op` needs every bit of its operands to be reproducible.
static bool needsExactOperands(Operation *op) {
  using enum arith::CmpFPredicate;
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return llvm::is_contained({OEQ, ONE, UEQ, UNE}, compare.getPredicate());
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getKind() == ReduceKind::Max ||
           reduce.getKind() == ReduceKind::Min;
  return isa<CondOp, ArgReduceOp, arith::MaxNumFOp, arith::MinNumFOp>(op);
}

/// The values that such ops depend on, as far back as a gradient may recompute.
static SetVector<Value> findExactValues(func::FuncOp function) {
  SetVector<Value> exact;
  function.walk([&](Operation *op) {
    if (needsExactOperands(op))
      exact.insert_range(op->getOperands());
  });
  DenseSet<Operation *> seen;
  for (size_t i = 0; i < exact.size(); ++i) {
    Operation *op = exact[i].getDefiningOp();
    // The results of an outermost loop are stored.
    if (!op || !seen.insert(op).second ||
        (isa<LoopLikeOpInterface>(op) && op->getParentOp() == function))
      continue;
    exact.insert_range(op->getOperands());
    for (Region &region : op->getRegions())
      exact.insert_range(region.front().back().getOperands());
  }
  return exact;
}

/// For each value that depends on a carry of the loop around it, the length of
/// the longest chain of ops from one.
static DenseMap<Value, int64_t> measureChains(func::FuncOp function) {
  DenseMap<Value, int64_t> depths;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op)) {
      for (Value carry : loop.getRegionIterArgs())
        depths[carry] = 1;
    }
    int64_t depth = 0;
    for (Value operand : op->getOperands()) {
      if (operand.getParentBlock() == op->getBlock())
        depth = std::max(depth, depths.lookup(operand));
    }
    for (Value result : op->getResults())
      depths[result] = depth > 0 ? depth + 1 : 0;
  });
  return depths;
}

namespace {

struct FuseMultiplyAddsPass
    : impl::FuseMultiplyAddsPassBase<FuseMultiplyAddsPass> {
  void runOnOperation() override {
    SetVector<Value> exact = findExactValues(getOperation());
    DenseMap<Value, int64_t> depths = measureChains(getOperation());
    getOperation().walk([&](Operation *sum) {
      if (!isa<arith::AddFOp, arith::SubFOp>(sum) ||
          exact.contains(sum->getResult(0)))
        return;
      Value late = sum->getOperand(0), early = sum->getOperand(1);
      if (depths.lookup(late) < depths.lookup(early))
        std::swap(late, early);
      // A multiply-add takes longer than an addition. That counts where a step
      // is too narrow to have other work while it waits.
      constexpr double kFewElements = 4;
      bool delaysChain = depths.lookup(early) == 0 && depths.lookup(late) > 0 &&
                         estimateElements(late) <= kFewElements;
      if (!fuse(sum, late) && !delaysChain)
        fuse(sum, early);
    });
  }

  static bool fuse(Operation *sum, Value term) {
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (!product || !term.hasOneUse() || product->getBlock() != sum->getBlock())
      return false;
    for (Operation *op : {sum, product.getOperation()}) {
      auto flagged = cast<arith::ArithFastMathInterface>(op);
      op->setAttr(flagged.getFastMathAttrName(),
                  arith::FastMathFlagsAttr::get(
                      op->getContext(), arith::FastMathFlags::contract));
    }
    return true;
  }
};

} // namespace
} // namespace mlir::hop
