//===- LoopAxes.cpp - The axes of a loop ----------------------------------===//

#include "lib/analysis/LoopAxes.h"
#include "dialects/hop/Loops.h"
#include "dialects/hop/Marks.h"
#include "dialects/hop/OpAxes.h"
#include "lib/analysis/Cost.h"
#include "llvm/ADT/IntEqClasses.h"

namespace mlir::hop {
namespace {

/// What control flow passes on: `sources` each become any of `targets`. A
/// stack has one more dimension, in front, than its rows.
struct Flow {
  SmallVector<OpOperand *, 2> sources;
  SmallVector<Value, 3> targets;
};

/// One axis of one op, as a member of a class of dimensions.
struct AxisUse {
  unsigned node;
  Operation *op;
  AxisRole role;
};

class AxisAnalysis {
public:
  explicit AxisAnalysis(Operation *loop) : loop(loop) {}
  LoopAxes run();

private:
  using Holder = llvm::PointerUnion<OpOperand *, mlir::detail::ValueImpl *>;

  unsigned node(Holder holder, int64_t dim);
  unsigned node(Value value, int64_t dim) {
    return node(Holder(value.getImpl()), dim);
  }
  unsigned node(OpOperand &use, int64_t dim);
  void visitPlainOp(Operation *op);
  void visitFlow(const Flow &flow, Operation *op);
  bool spreadPartialSums(LoopAxis &axis) const;

  Operation *loop;
  llvm::MapVector<std::pair<Holder, int64_t>, unsigned> nodes;
  llvm::IntEqClasses classes;
  SmallVector<AxisUse> uses;
  SmallVector<Flow> flows;
  SmallVector<Operation *> plainOps;
  DenseMap<Operation *, double> work;
};

} // namespace

static SmallVector<Flow> getFlows(Operation *op) {
  SmallVector<Flow> flows;
  auto yielded = [](Block *block, unsigned i) {
    return &block->back().getOpOperand(i);
  };
  for (OpResult result : op->getResults()) {
    unsigned i = result.getResultNumber();
    Flow &flow = flows.emplace_back();
    flow.targets.push_back(result);
    if (auto cond = dyn_cast<CondOp>(op)) {
      flow.sources = {yielded(cond.getThenBlock(), i),
                      yielded(cond.getElseBlock(), i)};
      continue;
    }
    flow.sources.push_back(yielded(&op->getRegions().back().front(), i));
    auto scan = dyn_cast<ScanOp>(op);
    if (scan && i >= scan.getNumCarries())
      continue;
    flow.sources.push_back(&op->getOpOperand(i));
    for (Region &region : op->getRegions())
      flow.targets.push_back(region.getArgument(i));
  }
  if (auto scan = dyn_cast<ScanOp>(op)) {
    for (BlockArgument slice : scan.getSlices())
      flows.push_back({{&op->getOpOperand(slice.getArgNumber())}, {slice}});
  }
  return flows;
}

unsigned AxisAnalysis::node(Holder holder, int64_t dim) {
  unsigned number =
      nodes.try_emplace({holder, dim}, nodes.size()).first->second;
  classes.grow(nodes.size());
  return number;
}

unsigned AxisAnalysis::node(OpOperand &use, int64_t dim) {
  return isDefinedOutside(loop, use.get()) ? node(&use, dim)
                                           : node(use.get(), dim);
}

void AxisAnalysis::visitPlainOp(Operation *op) {
  plainOps.push_back(op);
  for (const OpAxis &axis : getOpAxes(op)) {
    SmallVector<unsigned> members;
    for (auto [operand, dim] : axis.operandDims)
      members.push_back(node(op->getOpOperand(operand), dim));
    if (axis.resultDim)
      members.push_back(node(op->getResult(0), *axis.resultDim));
    for (unsigned member : members)
      classes.join(members.front(), member);
    uses.push_back({members.front(), op, axis.role});
  }
  work[op] = estimateWork(op) * estimateRuns(op, loop) * estimateTrips(loop);
}

void AxisAnalysis::visitFlow(const Flow &flow, Operation *op) {
  Value target = flow.targets.front();
  if (!isa<TensorType>(target.getType()))
    return;
  flows.push_back(flow);
  int64_t rowRank = std::min(rankOf(target), rankOf(flow.sources[0]->get()));
  for (int64_t fromBack : llvm::seq<int64_t>(1, rowRank + 1)) {
    unsigned first = node(target, rankOf(target) - fromBack);
    for (Value other : flow.targets)
      classes.join(first, node(other, rankOf(other) - fromBack));
    for (OpOperand *source : flow.sources)
      classes.join(first, node(*source, rankOf(source->get()) - fromBack));
  }
  if (rankOf(target) > rowRank)
    uses.push_back({node(target, 0), op, AxisRole::Mixed});
  if (rankOf(flow.sources[0]->get()) > rowRank)
    uses.push_back({node(*flow.sources[0], 0), op, AxisRole::Mixed});
}

/// Whether the steps of `loop` only add to its partial sums, or move them
/// about. Shares that a step scales or adds to each other could grow without
/// bound while their total stays small.
static bool onlyAccumulates(Operation *loop, const LoopAxis &axis,
                            const DenseMap<OpOperand *, const Flow *> &flowOf) {
  SetVector<Value> carried;
  for (Value carry : loop->getRegions().back().getArguments()) {
    if (axis.partialSums.contains(carry))
      carried.insert(carry);
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    for (OpOperand &use : carried[i].getUses()) {
      const Flow *flow = flowOf.lookup(&use);
      if (flow && flow->targets.front().getDefiningOp() != loop)
        carried.insert_range(flow->targets);
    }
  }
  return llvm::none_of(carried, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (isa_and_present<arith::AddFOp, arith::SubFOp, ScatterAddOp>(op))
      return llvm::count_if(op->getOperands(), [&](Value operand) {
               return carried.contains(operand);
             }) > 1;
    return isa_and_present<arith::MulFOp, arith::DivFOp, ReduceOp>(op);
  });
}

/// Finds all that follows from the first partial sums of `axis`. Fails if an op
/// needs the total of one.
bool AxisAnalysis::spreadPartialSums(LoopAxis &axis) const {
  SmallVector<Flow> linear(flows);
  for (Operation *op : plainOps) {
    if (SmallVector<OpOperand *> sources = getLinearOperands(op);
        !sources.empty())
      linear.push_back({{sources.begin(), sources.end()}, {op->getResult(0)}});
  }
  DenseMap<OpOperand *, const Flow *> flowOf;
  for (const Flow &flow : linear) {
    for (OpOperand *source : flow.sources)
      flowOf[source] = &flow;
  }

  SetVector<const Flow *> reached;
  for (size_t i = 0; i < axis.partialSums.size(); ++i) {
    Value share = axis.partialSums[i];
    if (axis.innerDims.contains(share))
      return false;
    if (share.getDefiningOp() == loop)
      continue;
    for (OpOperand &use : share.getUses()) {
      if (isa<tensor::DimOp>(use.getOwner()))
        continue;
      const Flow *flow = flowOf.lookup(&use);
      if (!flow)
        return false;
      reached.insert(flow);
      axis.partialSums.insert_range(flow->targets);
    }
  }
  for (const Flow *flow : reached) {
    for (OpOperand *source : flow->sources) {
      if (!axis.partialSums.contains(source->get()))
        axis.countedOnce.insert(source);
    }
  }
  WalkResult growth = loop->walk([&](Operation *op) {
    return isa<LoopLikeOpInterface>(op) && !onlyAccumulates(op, axis, flowOf)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !growth.wasInterrupted();
}

LoopAxes AxisAnalysis::run() {
  LoopAxes result;
  WalkResult walk = loop->walk([&](Operation *op) {
    if (isa<RegionBranchOpInterface>(op)) {
      for (const Flow &flow : getFlows(op))
        visitFlow(flow, op);
    } else if (op->getNumRegions() != 0) {
      return WalkResult::interrupt();
    } else if (!isa<YieldOp, tensor::DimOp>(op)) {
      visitPlainOp(op);
      result.work += work[op];
    }
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return result;

  classes.compress();
  result.axes.resize(classes.getNumClasses());
  for (auto [key, number] : nodes) {
    auto [holder, dim] = key;
    LoopAxis &axis = result.axes[classes[number]];
    auto *use = dyn_cast<OpOperand *>(holder);
    Value value =
        use ? use->get() : Value(cast<mlir::detail::ValueImpl *>(holder));
    axis.extent = shapeOf(value)[dim];
    // Two dimensions of one value on one axis make a diagonal.
    if (!(use ? axis.outerDims.insert({use, dim}).second
              : axis.innerDims.insert({value, dim}).second))
      axis.kind = AxisKind::Coupled;
  }

  DenseSet<std::pair<Operation *, unsigned>> seen;
  for (const AxisUse &use : uses) {
    LoopAxis &axis = result.axes[classes[use.node]];
    axis.work += work.lookup(use.op);
    if (use.role == AxisRole::Mixed || use.role == AxisRole::Reduced ||
        !seen.insert({use.op, classes[use.node]}).second)
      axis.kind = AxisKind::Coupled;
    else if (use.role == AxisRole::Summed)
      axis.partialSums.insert(use.op->getResult(0));
  }
  for (LoopAxis &axis : result.axes) {
    if (axis.kind != AxisKind::Coupled && !axis.partialSums.empty())
      axis.kind =
          spreadPartialSums(axis) ? AxisKind::Reducing : AxisKind::Coupled;
  }
  return result;
}

LoopAxes analyzeAxes(Operation *loop) { return AxisAnalysis(loop).run(); }

std::optional<LoopAxis> getStepAxis(ScanOp scan) {
  if (scan.getXs().empty())
    return std::nullopt;
  LoopAxis axis;
  axis.extent = scan.getNumSteps();
  for (BlockArgument carry : scan.getCarries()) {
    unsigned number = carry.getArgNumber();
    Operation *sum = scan.getYield().getOperand(number).getDefiningOp();
    if (!carry.hasOneUse() || *carry.user_begin() != sum ||
        !kRunningSum.isOn(sum) || !sum->hasOneUse())
      return std::nullopt;
    axis.kind = AxisKind::Reducing;
    axis.partialSums.insert(scan.getResult(number));
    axis.countedOnce.insert(&scan->getOpOperand(number));
  }
  for (OpOperand &input : scan.getXsMutable())
    axis.outerDims[&input] = 0;
  for (Value stack : scan.getYs())
    axis.innerDims[stack] = 0;
  return axis;
}

} // namespace mlir::hop
