//===- Simplify.cpp - Tidies the IR between phases ------------------------===//
//
//   scan carry(%h, %unused) over(%x = broadcast %one) {
//     %wt = transpose %w                      %wt = transpose %w
//     %p = matmul %h, %wt                 =>  scan carry(%h) length(%n) {
//     yield %p * %x + 0, %unused + %p           yield matmul %h, %wt
//   }                                         }
//
// It leaves `x * 0`, which is NaN where x is not finite.
//
//===----------------------------------------------------------------------===//

#include "lib/transforms/simplify/Simplify.h"
#include "dialects/hop/HopOps.h"
#include "lib/transforms/Passes.h"
#include "lib/transforms/simplify/Steps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::hop {

#define GEN_PASS_DEF_SIMPLIFYPASS
#include "lib/transforms/Passes.h.inc"

/// Upstream's patterns are left out: they make `tensor.cast`, `tensor.splat`
/// and extended multiplications, and assume that no division is by zero.
static RewritePatternSet getLocalPatterns(MLIRContext *context) {
  RewritePatternSet set(context);
  populateAlgebraPatterns(set);
  populateMaskedUpdatePatterns(set);
  populateNarrowProductPatterns(set);
  context->getOrLoadDialect<HopDialect>()->getCanonicalizationPatterns(set);
  for (RegisteredOperationName name : context->getRegisteredOperations()) {
    if (isa<HopDialect>(name.getDialect()) &&
        name.hasTrait<OpTrait::ZeroRegions>())
      name.getCanonicalizationPatterns(set, context);
  }
  return set;
}

/// These read a whole body, and the driver would try them again after every
/// local rewrite in it, so they get a run of their own.
static RewritePatternSet getControlFlowPatterns(MLIRContext *context) {
  RewritePatternSet set(context);
  ScanOp::getCanonicalizationPatterns(set, context);
  CondOp::getCanonicalizationPatterns(set, context);
  WhileLoopOp::getCanonicalizationPatterns(set, context);
  return set;
}

static bool applyPatterns(Operation *root,
                          const FrozenRewritePatternSet &patterns) {
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal()
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
      .enableFolding(false)
      .setMaxIterations(1);
  bool changed = false;
  // One sweep counts as "not converged" if it changed anything; the caller
  // repeats.
  return failed(applyPatternsGreedily(root, patterns, config, &changed)) ||
         changed;
}

static bool eliminateRepeats(Operation *root) {
  IRRewriter rewriter(root->getContext());
  DominanceInfo dominance;
  bool changed = false;
  eliminateCommonSubExpressions(rewriter, dominance, root, &changed);
  return changed;
}

static void runToFixedPoint(Operation *root, bool hoist) {
  // Programs take a handful of rounds. Stopping early would only be slower.
  constexpr int kMaxRounds = 64;
  FrozenRewritePatternSet local(getLocalPatterns(root->getContext()));
  FrozenRewritePatternSet control(getControlFlowPatterns(root->getContext()));
  bool changed = true;
  for (int round = 0; changed && round < kMaxRounds; ++round) {
    changed = applyPatterns(root, local);
    changed |= hoist && hoistInvariants(root);
    changed |= eliminateRepeats(root);
    changed |= mergeControlFlow(root);
    changed |= applyPatterns(root, control);
  }
}

void canonicalize(Operation *root) { runToFixedPoint(root, /*hoist=*/false); }

void simplify(Operation *root) { runToFixedPoint(root, /*hoist=*/true); }

namespace {

struct SimplifyPass : impl::SimplifyPassBase<SimplifyPass> {
  using Base::Base;

  void runOnOperation() override { runToFixedPoint(getOperation(), hoist); }
};

} // namespace
} // namespace mlir::hop
