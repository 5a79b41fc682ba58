//===- ValueNumbering.cpp - Which values are always equal -----------------===//

#include "dialects/hop/ValueNumbering.h"

namespace mlir::hop {
namespace {

struct Carry {
  SmallVector<Value, 2> arguments;
  Value next;
  /// The position of the first carry that is still taken to be equal.
  size_t leader;
};

} // namespace

static SmallVector<Carry> groupCarriesByInit(ArrayRef<Operation *> ops) {
  SmallVector<Carry> carries;
  DenseMap<Value, size_t> firstWithInit;
  for (Operation *op : ops) {
    std::optional<Loop> loop = Loop::match(op);
    for (unsigned i : llvm::seq(loop ? loop->getNumCarries() : 0)) {
      auto first = firstWithInit.try_emplace(loop->getInit(i), carries.size());
      carries.push_back(
          {loop->getArguments(i), loop->getNext(i), first.first->second});
    }
  }
  return carries;
}

ValueNumbering::ValueNumbering(ArrayRef<Operation *> ops) {
  SmallVector<Carry> carries = groupCarriesByInit(ops);
  for (bool isStable = false; !isStable;) {
    leaders.clear();
    for (const Carry &carry : carries) {
      for (auto [argument, leader] :
           llvm::zip(carry.arguments, carries[carry.leader].arguments))
        leaders[argument] = leader;
    }
    numberRegions(ops);

    isStable = true;
    DenseMap<std::pair<size_t, Value>, size_t> groups;
    for (auto [position, carry] : llvm::enumerate(carries)) {
      size_t leader =
          groups.try_emplace({carry.leader, getLeader(carry.next)}, position)
              .first->second;
      isStable &= leader == carry.leader;
      carry.leader = leader;
    }
  }
}

void ValueNumbering::numberRegions(ArrayRef<Operation *> ops) {
  DenseMap<Value, Value> firstSlices;
  for (Operation *op : ops) {
    auto scan = dyn_cast<ScanOp>(op);
    if (!scan)
      continue;
    for (auto [input, slice] : llvm::zip(scan.getXs(), scan.getSlices()))
      leaders[slice] = firstSlices.try_emplace(input, slice).first->second;
  }
  for (unsigned region : llvm::seq(ops.front()->getNumRegions())) {
    opsByHash.clear();
    for (Operation *owner : ops) {
      for (Operation &op :
           owner->getRegion(region).front().without_terminator())
        number(&op);
    }
  }
}

void ValueNumbering::number(Operation *op) {
  if (!isMemoryEffectFree(op))
    return;
  llvm::hash_code hash = OperationEquivalence::computeHash(
      op, [&](Value operand) { return hash_value(getLeader(operand)); },
      OperationEquivalence::ignoreHashValue,
      OperationEquivalence::IgnoreLocations);
  SmallVector<Operation *, 1> &candidates = opsByHash[hash];
  auto *equal = llvm::find_if(
      candidates, [&](Operation *other) { return areEquivalent(other, op); });
  if (equal == candidates.end())
    return candidates.push_back(op);
  for (auto [result, leader] :
       llvm::zip(op->getResults(), (*equal)->getResults()))
    leaders[result] = leader;
}

bool ValueNumbering::areEquivalent(Operation *lhs, Operation *rhs) const {
  DenseMap<Value, Value> inner;
  return OperationEquivalence::isEquivalentTo(
      lhs, rhs,
      [&](Value left, Value right) {
        return success(getLeader(left) == getLeader(right) ||
                       inner.lookup(left) == right);
      },
      [&](Value left, Value right) { inner[left] = right; },
      OperationEquivalence::IgnoreLocations);
}

} // namespace mlir::hop
