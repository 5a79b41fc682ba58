//===- ShortenMinMax.cpp - Float min and max for x86 ----------------------===//
//
//   %r = llvm.minimum(llvm.minimum(%a, %b), %late)
//
// becomes
//
//   %m = select (%a < %b), %a, %b
//   %n = select (%m < %late), %m, %late
//   %r = select (isnan %a or isnan %b), NaN, %n
//
// Each of the first two lines is x86's instruction, which gives its second
// operand if either is NaN. So one leaf of a tree needs no test. That is the
// one that arrives last, so that a recurrence does not wait for the tests.
// Unlike llvm.minimum, this takes the two zeros as equal, which Hop's rules for
// numbers allow.
//
// It runs on LLVM IR, since only there are a loop's carries in registers.
//
//===----------------------------------------------------------------------===//

#include "backends/common/llvm/ShortenMinMax.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

/// Ranks values by when they are ready. Data that a loop carries is later than
/// all that comes before the loop, and each instruction on it adds one. A value
/// that follows from no such data has rank 0.
static DenseMap<Value *, unsigned> rankArrivals(Function &function) {
  DenseMap<Value *, unsigned> ranks;
  DenseSet<BasicBlock *> seen;
  unsigned latest = 0;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    bool startsLoop = !all_of(predecessors(block), [&](BasicBlock *before) {
      return seen.contains(before);
    });
    seen.insert(block);
    unsigned carried = latest + 1;
    for (Instruction &instruction : *block) {
      unsigned rank = 0;
      for (Value *operand : instruction.operands())
        rank = std::max(rank, ranks.lookup(operand));
      rank += rank > 0 ? 1 : 0;
      if (startsLoop && isa<PHINode>(instruction) &&
          instruction.getType()->isFPOrFPVectorTy())
        rank = carried;
      if (rank > 0)
        ranks[&instruction] = rank;
      latest = std::max(latest, rank);
    }
  }
  return ranks;
}

static bool isMinOrMax(Value *value) {
  auto *call = dyn_cast<IntrinsicInst>(value);
  return call && is_contained({Intrinsic::maximum, Intrinsic::minimum},
                              call->getIntrinsicID());
}

/// Whether `value` is a min or max that only another one reads.
static bool isInner(Value *value) {
  if (!isMinOrMax(value) || !value->hasOneUse())
    return false;
  auto *user = cast<Instruction>(value->user_back());
  return isMinOrMax(user) &&
         user->getParent() == cast<Instruction>(value)->getParent();
}

namespace {

/// A tree of mins and maxes, made of x86's instructions.
struct Tree {
  Value *result;
  /// The leaf whose NaN reaches the result. It is null if no leaf can be NaN.
  Value *passed;
  /// The other leaves that can be NaN.
  SmallVector<Value *> dropped;
};

} // namespace

static Tree join(IntrinsicInst &call, Tree early, Tree late) {
  IRBuilder<> b(&call);
  Value *wins = call.getIntrinsicID() == Intrinsic::maximum
                    ? b.CreateFCmpOGT(early.result, late.result)
                    : b.CreateFCmpOLT(early.result, late.result);
  late.result = b.CreateSelect(wins, early.result, late.result);
  if (early.passed)
    early.dropped.push_back(early.passed);
  if (late.dropped.size() < early.dropped.size())
    std::swap(late.dropped, early.dropped);
  late.dropped.append(early.dropped);
  return late;
}

static Value *restoreNans(IntrinsicInst &root, const Tree &tree) {
  IRBuilder<> b(&root);
  Value *isNan = nullptr;
  // One comparison tests two leaves.
  for (ArrayRef<Value *> rest = tree.dropped; !rest.empty();) {
    ArrayRef<Value *> pair = rest.take_front(2);
    Value *either = b.CreateFCmpUNO(pair.front(), pair.back());
    isNan = isNan ? b.CreateOr(isNan, either) : either;
    rest = rest.drop_front(pair.size());
  }
  if (!isNan)
    return tree.result;
  // With this NaN, the choice between vectors is a bitwise or.
  Value *nan = Constant::getAllOnesValue(root.getType());
  auto *choice = b.Insert(SelectInst::Create(isNan, nan, tree.result));
  // The code generator turns a lopsided choice between scalars into a branch.
  if (!root.getType()->isVectorTy())
    choice->setMetadata(
        LLVMContext::MD_prof,
        MDBuilder(b.getContext()).createUnlikelyBranchWeights());
  return choice;
}

static void shorten(BasicBlock &block, DenseMap<Value *, unsigned> &ranks) {
  DenseMap<Value *, Tree> inner;
  auto takeTree = [&](Value *x) -> Tree {
    if (auto known = inner.find(x); known != inner.end())
      return std::move(known->second);
    bool isNumber = isKnownNeverNaN(x, SimplifyQuery(block.getDataLayout()));
    return {x, isNumber ? nullptr : x, {}};
  };
  SmallVector<Instruction *> replaced;
  for (Instruction &instruction : block) {
    if (!isMinOrMax(&instruction))
      continue;
    auto &call = cast<IntrinsicInst>(instruction);
    Value *lhs = call.getArgOperand(0), *rhs = call.getArgOperand(1);
    Tree early = takeTree(lhs), late = takeTree(rhs);
    if (early.passed && (!late.passed || ranks.lookup(lhs) > ranks.lookup(rhs)))
      std::swap(early, late);
    Tree tree = join(call, std::move(early), std::move(late));
    replaced.push_back(&call);
    if (isInner(&call)) {
      inner[&call] = std::move(tree);
      continue;
    }
    Value *result = restoreNans(call, tree);
    unsigned rank = ranks.lookup(&call);
    ranks[result] = rank;
    call.replaceAllUsesWith(result);
  }
  for (Instruction *call : reverse(replaced))
    call->eraseFromParent();
}

PreservedAnalyses mlir::hop::ShortenMinMax::run(Function &function,
                                                FunctionAnalysisManager &) {
  auto ranks = rankArrivals(function);
  for (BasicBlock &block : function)
    shorten(block, ranks);
  return PreservedAnalyses::none();
}
