//===- FissionPlan.cpp - What leaves a scan, and to which side ------------===//
//
// Only matrix products are worth a trip to memory. Batched over time, one with
// an invariant operand loads that once for many rows, and one that is summed
// over time loads its accumulator once. Other ops move only in their company.
//
//===----------------------------------------------------------------------===//

#include "lib/schedule/fission/FissionPlan.h"
#include "lib/analysis/Cost.h"

namespace mlir::hop {

/// A smaller product works in registers.
constexpr double kMinMultiplications = 512;
/// What a product must do with each element that it sends through memory.
constexpr double kMinMultiplicationsPerElement = 4;

/// The elements that `value` takes in memory.
static double estimateStored(Value value) {
  return estimateElements(getStored(value));
}

namespace {

class Planner {
public:
  explicit Planner(ScanOp scan) : scan(scan), step(scan) {}

  FissionPlan run() {
    auto products = llvm::to_vector(scan.getBody()->getOps<MatmulOp>());
    for (MatmulOp product : products) {
      if (!step.readsCarry(product) && !isContraction(product))
        tryToPrecompute(product);
    }
    precomputeTails();
    for (MatmulOp product : products) {
      if (step.readsCarry(product) || isContraction(product))
        tryToDefer(product);
    }
    deferTerms();
    countBytes();
    return std::move(plan);
  }

private:
  //===--- Costs ---===//

  /// Whether all that is needed of `product` is its sum over time.
  bool isContraction(MatmulOp product) const {
    return product->hasOneUse() && step.isTerm(*product->use_begin());
  }

  /// The sizes of what a batched `product` reads and writes for each step.
  SmallVector<double, 3> getTraffic(MatmulOp product) const {
    SmallVector<double, 3> sizes;
    for (Value operand : product->getOperands()) {
      if (!step.isInvariant(operand))
        sizes.push_back(estimateStored(operand));
    }
    if (!isContraction(product))
      sizes.push_back(estimateStored(product));
    return sizes;
  }

  bool isWorthBatching(Operation *op) const {
    auto product = dyn_cast<MatmulOp>(op);
    if (!product || step.isInvariant(product))
      return false;
    bool reusesOperand = step.isInvariant(product.getLhs()) ||
                         step.isInvariant(product.getRhs());
    double multiplications = estimatePoints(product);
    return (reusesOperand || isContraction(product)) &&
           multiplications >= kMinMultiplications &&
           multiplications >= kMinMultiplicationsPerElement *
                                  llvm::sum_of(getTraffic(product));
  }

  /// Whether batching `ops` holds no more for each step than the products among
  /// them must, or than `limit`. Cheap work that expands data is better fused
  /// in the loop.
  bool avoidsExpansion(ArrayRef<Operation *> ops, double limit = 0) const {
    for (Operation *op : ops) {
      if (isWorthBatching(op))
        limit =
            std::max(limit, *llvm::max_element(getTraffic(cast<MatmulOp>(op))));
    }
    auto fits = [&](Value value) {
      // The scan's inputs are in memory already.
      return step.isInvariant(value) || estimateStored(value) <= limit ||
             llvm::is_contained(scan.getSlices(), value);
    };
    return llvm::all_of(ops, [&](Operation *op) {
      return isWorthBatching(op) || isView(op) ||
             (fits(op->getResult(0)) && llvm::all_of(op->getOperands(), fits));
    });
  }

  /// A row is one use of each element of what `product` reuses: its invariant
  /// operand, or the matrix that it adds to.
  void countRows(MatmulOp product) {
    double reused = estimateElements(product, shapeOf(product).take_back(2));
    for (Value operand : product->getOperands()) {
      if (step.isInvariant(operand))
        reused = estimateStored(operand);
    }
    plan.reusedBytes =
        std::max(plan.reusedBytes,
                 reused * static_cast<double>(elementBytes(product.getType())));
    plan.hasOpenRows |= !shapedType(product.getLhs()).hasStaticShape();
    int64_t rows = std::llround(estimatePoints(product) / reused);
    plan.rowsPerStep = plan.isEmpty() ? rows : std::min(plan.rowsPerStep, rows);
  }

  void countBytes() {
    SetVector<Value> held = plan.stacked;
    held.insert_range(plan.precomputed);
    held.insert_range(plan.deferred);
    for (Value value : held) {
      auto product = value.getDefiningOp<MatmulOp>();
      bool isFusedIntoUser = !plan.stacked.contains(value) &&
                             value.hasOneUse() &&
                             isElementwise(*value.user_begin()) &&
                             held.contains(value.user_begin()->getResult(0));
      if (!isFusedIntoUser && !(product && isContraction(product)))
        plan.bytesPerStep +=
            std::llround(estimateStored(value)) * elementBytes(value.getType());
    }
  }

  //===--- What can be batched ---===//

  /// The op of the body that gives `value`, or null.
  Operation *getProducer(Value value) const {
    Operation *op = value.getDefiningOp();
    return op && op->getParentOp() == scan ? op : nullptr;
  }

  /// Anything under a cond or an inner loop stays there, as does a window that
  /// moves from step to step, which batching would make a loop again.
  bool canBatch(Operation *op) const {
    if (op->getParentOp() != scan || op->getNumRegions() != 0 ||
        op->getNumResults() != 1 || !isMemoryEffectFree(op) ||
        isa<CheckTapeOp>(op))
      return false;
    if (step.isInvariant(op->getResult(0)))
      return true;
    auto isInvariant = [&](Value value) { return step.isInvariant(value); };
    if (auto rule = dyn_cast<BatchableOp>(op);
        rule && !llvm::all_of(rule.getSharedOperands(), isInvariant))
      return false;
    return !isa<DynamicUpdateSliceOp>(op) && step.canStack(op->getResult(0)) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return isInvariant(operand) || step.canStack(operand);
           });
  }

  /// Adds to `ops` those that compute `value` from inputs and invariants.
  bool collectProducers(Value value, SetVector<Operation *> &ops) const {
    size_t next = ops.size();
    auto add = [&](Value input) {
      if (Operation *op = getProducer(input))
        ops.insert(op);
    };
    for (add(value); next < ops.size(); ++next) {
      if (!canBatch(ops[next]))
        return false;
      llvm::for_each(ops[next]->getOperands(), add);
    }
    return true;
  }

  //===--- Ahead of the loop ---===//

  bool tryToPrecompute(Value value) {
    SetVector<Operation *> ops;
    if (!collectProducers(value, ops) || !avoidsExpansion(ops.getArrayRef()))
      return false;
    plan.before.insert_range(ops);
    plan.precomputed.insert(value);
    return true;
  }

  void tryToPrecompute(MatmulOp product) {
    if (isWorthBatching(product) && tryToPrecompute(product.getResult()))
      countRows(product);
  }

  /// Takes along a bias or an activation, which then costs no more memory.
  void precomputeTails() {
    for (size_t next = 0; next < plan.precomputed.size(); ++next) {
      Value value = plan.precomputed[next];
      if (!value.hasOneUse() || step.isTerm(*value.use_begin()))
        continue;
      Operation *user = *value.user_begin();
      if (isElementwise(user) && canBatch(user) &&
          !step.readsCarry(user->getResult(0)) &&
          elementBytes(user->getResultTypes()[0]) <=
              elementBytes(value.getType()))
        tryToPrecompute(user->getResult(0));
    }
  }

  //===--- After the loop ---===//

  /// Adds to `ops` all that read them. Fails if a later step does.
  bool collectUsers(SetVector<Operation *> &ops) const {
    for (size_t next = 0; next < ops.size(); ++next) {
      if (!canBatch(ops[next]))
        return false;
      for (OpOperand &use : ops[next]->getUses()) {
        bool isOutput = use.getOwner() == scan.getYield() &&
                        use.getOperandNumber() >= scan.getNumCarries();
        if (!isOutput && !step.isTerm(use))
          ops.insert(use.getOwner());
      }
    }
    return true;
  }

  void tryToDefer(MatmulOp product) {
    SetVector<Operation *> ops;
    ops.insert(product);
    if (!isWorthBatching(product) || !collectUsers(ops) ||
        !avoidsExpansion(ops.getArrayRef()))
      return;
    // An invariant that stayed in the body is computed again, not stacked.
    for (Operation *op : ops) {
      for (Value operand : op->getOperands()) {
        SetVector<Operation *> producers;
        if (step.isInvariant(operand) && !collectProducers(operand, producers))
          return;
      }
    }
    countRows(product);
    for (Operation *op : ops) {
      plan.after.insert(op);
      plan.deferred.insert(op->getResult(0));
    }
  }

  /// Makes `value` available after the loop.
  void provide(Value value) {
    if (plan.deferred.contains(value) || plan.precomputed.contains(value))
      return;
    SetVector<Operation *> ops;
    if (!step.readsCarry(value) && collectProducers(value, ops) &&
        (step.isInvariant(value) || isCheapToRepeat(ops.getArrayRef(), value)))
      return plan.after.insert_range(ops);

    // A view is made again, except a slice, which is less to stack than the
    // tensor that it shows. So is what only widens a smaller value.
    Operation *op = getProducer(value);
    bool isRemade = op && ((isView(op) && !op->hasTrait<Window>()) ||
                           isa<arith::ExtFOp>(op));
    if (!isRemade || !canBatch(op)) {
      plan.stacked.insert(value);
      return;
    }
    plan.after.insert(op);
    for (Value operand : op->getOperands())
      provide(operand);
  }

  bool isCheapToRepeat(ArrayRef<Operation *> ops, Value result) const {
    return avoidsExpansion(ops, estimateStored(result)) &&
           llvm::none_of(ops, [&](Operation *op) {
             return isa<MatmulOp>(op) && !plan.before.contains(op);
           });
  }

  /// Defers the terms that are computed after the loop, and those, such as a
  /// bias's, that are stacked anyway.
  void deferTerms() {
    for (Operation &op : scan.getBody()->without_terminator()) {
      if (op.getNumResults() == 1 && plan.deferred.contains(op.getResult(0))) {
        for (Value operand : op.getOperands())
          provide(operand);
      }
    }
    for (const Accumulator &sum : step.getAccumulators()) {
      size_t numBefore = plan.deferredTerms.size();
      for (OpOperand *term : sum.terms) {
        Value value = term->get();
        if (plan.deferred.contains(value) || plan.stacked.contains(value) ||
            plan.precomputed.contains(value))
          plan.deferredTerms.insert(term);
      }
      if (plan.deferredTerms.size() > numBefore)
        plan.accumulators.push_back(sum);
    }
  }

  mutable ScanOp scan;
  StepAnalysis step;
  FissionPlan plan;
};

} // namespace

FissionPlan planFission(ScanOp scan) { return Planner(scan).run(); }

} // namespace mlir::hop
