//===- Partition.cpp - Chooses what to save and what to recompute ---------===//
//
//   ys, hs = scan { n = tanh(h @ w + x); yield n, n, h }
//   scan reverse over(hs, xs) { n = tanh(h @ w + x); ... n ... h ... }
//
// becomes
//
//   ys = scan { n = tanh(h @ w + x); yield n, n }
//   scan reverse over(n = ys, t) { h = t == 0 ? h0 : ys[t - 1]; ... }
//
// It needs no mark from autodiff. It finds the values of a later op that an
// earlier one computes too (Twins.h), picks those to save (Cut.h), and hands
// them over (ScanPair.cpp, WhilePair.cpp, CondPair.cpp).
//
// A tape cannot be stacked, so a while loop inside another loop runs again in
// the backward step.
//
//===----------------------------------------------------------------------===//

#include "lib/partition/Partition.h"
#include "dialects/hop/Loops.h"
#include "lib/autodiff/Autodiff.h"
#include "lib/explain/Explanation.h"
#include "lib/partition/Pairs.h"
#include "lib/partition/Passes.h"
#include "lib/partition/Split.h"
#include "lib/simplify/Simplify.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::hop {

#define GEN_PASS_DEF_PARTITIONPASS
#include "lib/partition/Passes.h.inc"

void Partitioning::record(Residual::Kind kind, Value value, Operation *owner,
                          Value origin) {
  Residual residual{kind, value.getType(), (origin ? origin : value).getLoc(),
                    owner->getLoc()};
  residuals.push_back(residual);
  if (!isExplaining(owner) || kind == Residual::Kind::Invariant)
    return;
  std::string text =
      describeLine(residual.loc, owner) + ": " + residual.describe();
  std::optional<double> bytes = residual.getBytes();
  auto scan = dyn_cast<ScanOp>(owner);
  if (bytes > 0 && scan && ShapedType::isStatic(scan.getNumSteps()))
    text += llvm::formatv(", {0:f0} bytes in {1} steps",
                          *bytes * static_cast<double>(scan.getNumSteps()),
                          scan.getNumSteps());
  explainDecision(owner, bytes == 0 ? Topic::Reused : Topic::Saved, text);
}

void explainRecomputation(Operation *backward, const Twins &twins,
                          const Cut &cut) {
  if (!isExplaining(backward))
    return;
  DenseSet<Value> saved(llvm::from_range, llvm::make_first_range(cut.saved));
  DenseSet<Value> needed;
  SmallVector<Operation *> repeated;
  // Users come first. What only led to saved values is about to be removed.
  backward->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (op == backward)
      return WalkResult::advance();
    auto computed = llvm::filter_to_vector(op->getResults(), [&](Value result) {
      return needed.contains(result) && !saved.contains(result);
    });
    if (computed.empty() && op->getNumResults() != 0)
      return WalkResult::skip();
    bool isRepeat = llvm::any_of(
        computed, [&](Value result) { return !!twins.lookup(result); });
    if (!isRepeat) {
      needed.insert_range(op->getOperands());
      return WalkResult::advance();
    }
    needed.insert_range(getOperandsAndCaptures(op));
    repeated.push_back(op);
    return WalkResult::skip();
  });
  std::ranges::reverse(repeated);
  explainOps(backward, Topic::Recomputed, repeated);
}

void Partitioning::recordInvariants(Operation *forward, Operation *backward) {
  SetVector<Value> early, late;
  getUsedValuesDefinedAbove(forward->getRegions(), early);
  getUsedValuesDefinedAbove(backward->getRegions(), late);
  for (Value value : late) {
    if (early.contains(value) && isa<TensorType>(value.getType()) &&
        !value.getDefiningOp<arith::ConstantOp>())
      record(Residual::Kind::Invariant, value, forward);
  }
}

/// The first block of each of the `OpTs`, by how many of them enclose it.
/// Blocks outlive their ops when those gain results.
template <typename... OpTs>
static SmallVector<SmallVector<Block *>> groupByDepth(func::FuncOp function) {
  SmallVector<SmallVector<Block *>> levels;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<OpTs...>(op))
      return;
    size_t depth = 0;
    for (Operation *outer = op; (outer = outer->getParentOp());)
      depth += isa<OpTs...>(outer) ? 1 : 0;
    levels.resize(std::max(levels.size(), depth + 1));
    levels[depth].push_back(&op->getRegion(0).front());
  });
  return levels;
}

template <typename... OpTs>
static LogicalResult partitionLevel(func::FuncOp function, size_t depth,
                                    Partitioning &shared) {
  SmallVector<SmallVector<Block *>> levels = groupByDepth<OpTs...>(function);
  if (depth >= levels.size())
    return success();
  bool changed = false;
  for (Block *block : levels[depth]) {
    Operation *op = block->getParentOp();
    if (auto scan = dyn_cast<ScanOp>(op))
      changed |= partitionScan(scan, shared);
    else if (auto loop = dyn_cast<WhileLoopOp>(op))
      changed |= partitionWhileLoop(loop, shared);
    else
      changed |= partitionCond(cast<CondOp>(op), shared);
  }
  // The next level must not take dead stacks for needed ones.
  return changed ? canonicalize(function) : success();
}

FailureOr<SmallVector<Residual>> partition(func::FuncOp function,
                                           const PartitionOptions &options) {
  if (failed(canonicalize(function)))
    return failure();
  Partitioning shared{options};
  // Inner loops first: their stacks are values of the outer loop's step.
  for (size_t depth = groupByDepth<ScanOp, WhileLoopOp>(function).size();
       depth-- > 0;) {
    if (failed(partitionLevel<ScanOp, WhileLoopOp>(function, depth, shared)))
      return failure();
  }
  // A cut reaches into nested conds, so the outer ones leave little to do.
  for (size_t depth : llvm::seq(groupByDepth<CondOp>(function).size())) {
    if (failed(partitionLevel<CondOp>(function, depth, shared)))
      return failure();
  }
  return std::move(shared.residuals);
}

namespace {

struct PartitionPass : impl::PartitionPassBase<PartitionPass> {
  using Base::Base;

  void runOnOperation() override {
    bool hasSplit = false;
    for (auto function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      auto residuals = partition(function, {policy, recomputeProducts});
      if (failed(residuals))
        return signalPassFailure();
      for (const Residual &residual : *residuals) {
        if (remarks)
          emitRemark(residual.loc, residual.describe());
      }
      if (split && failed(splitIfDifferentiated(function, hasSplit)))
        return signalPassFailure();
    }
    if (split && !hasSplit) {
      emitError(getOperation().getLoc(),
                "no function takes cotangents, so there is nothing to split; "
                "run --hop-autodiff with mode=vjp first");
      signalPassFailure();
    }
  }

  static LogicalResult splitIfDifferentiated(func::FuncOp function,
                                             bool &hasSplit) {
    unsigned arguments = function.getNumArguments();
    unsigned results = function.getNumResults();
    while (arguments > 0 &&
           function.getArgAttr(arguments - 1, kCotangentAttrName))
      --arguments;
    while (results > 0 &&
           function.getResultAttr(results - 1, kGradientAttrName))
      --results;
    if (arguments == function.getNumArguments())
      return success();
    hasSplit = true;
    return splitForwardAndBackward(function, arguments, results);
  }
};

} // namespace
} // namespace mlir::hop
