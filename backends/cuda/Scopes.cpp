//===- Scopes.cpp - How many instances, and on what -----------------------===//

#include "backends/cuda/Scopes.h"
#include "backends/cuda/Tiling.h"
#include "dialects/hop/Loops.h"
#include "lib/schedule/Stages.h"

#include <cmath>

namespace mlir::hop::cuda {
namespace {

/// What a `?` is taken for, and the trips of an inner loop.
constexpr double kTypicalExtent = 128, kTypicalTrips = 8;
constexpr int64_t kMostInstances = 1 << 20;

// For one multiprocessor and one cycle.
constexpr double kOperations = 128, kSharedBytes = 128, kCachedBytes = 32,
                 kMemoryBytes = 12;
// In cycles.
constexpr double kWarpStage = 60, kBlockStage = 100, kLaunch = 3500;
constexpr double kClusterExchange = 750, kPerClusterBlock = 25;
constexpr double kGridExchange = 2200, kPerGridBlock = 4;

/// A thread has 255 registers, and must have some left to compute with.
constexpr double kMostThreadBytes = 4 * 170, kMostThreadWork = 2000;
/// The share of a multiprocessor's registers that weights can have.
constexpr double kWeightsShare = 0.6;

/// A number that a split divides if it has the split's axis.
struct Amount {
  double whole = 0;
  SmallVector<const LoopAxis *, 4> axes;

  double in(ArrayRef<AxisSplit> splits) const {
    double part = whole;
    for (const AxisSplit &split : splits)
      if (llvm::is_contained(axes, split.axis))
        part /= double(split.count);
    return part;
  }
};

struct Work {
  Amount points;
  double cost = 0, runs = 1;
  /// Only for a product by weights: their bytes, and those of the result.
  Amount weights, result;
};

double countElements(Value value) {
  double elements = 1;
  if (isa<TensorType>(value.getType()))
    for (int64_t extent : shapeOf(value))
      elements *=
          ShapedType::isStatic(extent) ? double(extent) : kTypicalExtent;
  return elements;
}

double countBytes(Value value) {
  if (!isa<TensorType>(value.getType()))
    return sizeof(int64_t);
  return countElements(value) * double(elementBytes(value.getType()));
}

double countPoints(Operation *op) {
  if (auto product = dyn_cast<MatmulOp>(op)) {
    int64_t terms = shapeOf(product.getLhs()).back();
    return countElements(product) *
           (ShapedType::isStatic(terms) ? double(terms) : kTypicalExtent);
  }
  if (isa<ReduceOp, LogSumExpOp>(op))
    return countElements(op->getOperand(0));
  if (auto update = dyn_cast<DynamicUpdateSliceOp>(op))
    return countElements(update.getUpdate());
  if (auto scatter = dyn_cast<ScatterAddOp>(op))
    return countElements(scatter.getUpdates());
  return countElements(op->getResult(0));
}

SmallVector<int64_t> getDivisors(int64_t n) {
  SmallVector<int64_t> divisors;
  for (int64_t divisor = 2; divisor <= std::min(n, kMostInstances); ++divisor)
    if (n % divisor == 0)
      divisors.push_back(divisor);
  return divisors;
}

class StepModel {
public:
  StepModel(Operation *loop, const LoopAxes &analysis,
            const DeviceLimits &limits);

  ScopeChoice choose(std::optional<InstanceScope> only) const;
  double estimateSeparateKernels() const;

private:
  Amount measure(double whole, Value value) const;
  Amount measure(double whole, OpOperand &use) const;
  void visit(Operation *op);
  void findWeights(MatmulOp product, Work &work) const;

  void consider(ArrayRef<AxisSplit> splits, std::optional<InstanceScope> only,
                ScopeChoice &best) const;
  double estimateThread(ArrayRef<AxisSplit> splits, double count,
                        bool isForced) const;
  double estimateBlocks(ArrayRef<AxisSplit> splits, double count,
                        const Team &team, bool isForced) const;
  double estimateCopies(ArrayRef<AxisSplit> splits, double count) const;

  Operation *loop;
  const DeviceLimits &limits;
  double multiprocessors;
  /// The axes that could be split, those with most work first.
  SmallVector<const LoopAxis *> candidates;
  SmallVector<Work, 0> works;
  /// In bytes: what a step keeps, what it reads from outside, and the results.
  SmallVector<Amount, 0> state, inputs, results;
  double stages = 1, steps = kTypicalExtent;
  bool isStatic = true;
};

double sum(ArrayRef<Amount> amounts, ArrayRef<AxisSplit> splits) {
  double total = 0;
  for (const Amount &amount : amounts)
    total += amount.in(splits);
  return total;
}

} // namespace

//===----------------------------------------------------------------------===//
// What a step does
//===----------------------------------------------------------------------===//

Amount StepModel::measure(double whole, Value value) const {
  return {whole, llvm::filter_to_vector<4>(candidates, [&](auto *axis) {
            return axis->innerDims.contains(value);
          })};
}

Amount StepModel::measure(double whole, OpOperand &use) const {
  auto broadcast = use.get().getDefiningOp<BroadcastOp>();
  return {whole, llvm::filter_to_vector<4>(candidates, [&](auto *axis) {
            if (!axis->outerDims.contains(&use))
              return axis->innerDims.contains(use.get());
            return !broadcast ||
                   llvm::is_contained(broadcast.getDims(),
                                      axis->outerDims.lookup(&use));
          })};
}

static double countStoredBytes(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return countBytes(broadcast ? broadcast.getInput() : value);
}

void StepModel::findWeights(MatmulOp product, Work &work) const {
  for (OpOperand &use : product->getOpOperands()) {
    double bytes = countStoredBytes(use.get());
    if (isDefinedOutside(loop, use.get()) && bytes > work.weights.whole)
      work.weights = measure(bytes, use);
  }
  if (work.weights.whole > 0)
    work.result = measure(countBytes(product), product.getResult());
}

void StepModel::visit(Operation *op) {
  if (op->getNumResults() == 0 || !isa<TensorType>(op->getResultTypes()[0]))
    return;
  Value result = op->getResult(0);
  isStatic &= shapedType(result).hasStaticShape();
  if (isa<BroadcastOp>(op))
    stages += 0.5;
  if (op->getNumRegions() != 0 || getPointCost(op) == 0)
    return;

  Work &work = works.emplace_back();
  work.cost = double(getPointCost(op));
  for (Operation *outer = op; (outer = outer->getParentOp()) != loop;)
    work.runs *= Loop::match(outer) ? kTypicalTrips : 1;
  work.points = measure(countPoints(op), result);
  for (OpOperand &use : op->getOpOperands()) {
    for (const LoopAxis *axis : candidates)
      if (axis->outerDims.contains(&use) || axis->innerDims.contains(use.get()))
        work.points.axes.push_back(axis);
    if (isDefinedOutside(loop, use.get()))
      inputs.push_back(measure(countStoredBytes(use.get()), use));
  }
  if (auto product = dyn_cast<MatmulOp>(op))
    findWeights(product, work);
  if (isa<MatmulOp, ReduceOp, LogSumExpOp, ConcatenateOp>(op)) {
    stages += work.runs * (isa<LogSumExpOp>(op) ? 3 : 1);
    state.push_back(measure(countBytes(result), result));
  }
}

StepModel::StepModel(Operation *loop, const LoopAxes &analysis,
                     const DeviceLimits &limits)
    : loop(loop), limits(limits), multiprocessors(limits.multiprocessors) {
  constexpr size_t kMostCandidates = 3;
  for (const LoopAxis &axis : analysis.axes)
    if (axis.kind != AxisKind::Coupled && axis.extent > 1)
      candidates.push_back(&axis);
  llvm::sort(candidates, [](auto *lhs, auto *rhs) {
    return std::pair(-lhs->work, lhs) < std::pair(-rhs->work, rhs);
  });
  candidates.truncate(std::min(candidates.size(), kMostCandidates));

  auto scan = dyn_cast<ScanOp>(loop);
  if (scan && scan.getNumSteps() > 0)
    steps = double(scan.getNumSteps());
  Loop carried = *Loop::match(loop);
  for (BlockArgument argument : carried.getBody()->getArguments()) {
    Amount bytes = measure(countBytes(argument), argument);
    // An input of the next step arrives while this one is still held.
    if (argument.getArgNumber() >= carried.getNumCarries())
      inputs.append(2, bytes);
    else if (!argument.use_empty() &&
             !(argument.hasOneUse() &&
               isa<DynamicUpdateSliceOp>(*argument.user_begin())))
      state.push_back(bytes);
  }
  for (Value result : loop->getResults())
    if (!result.use_empty())
      results.push_back(measure(countBytes(result), result));
  loop->walk([&](Operation *op) {
    if (op != loop)
      visit(op);
  });
}

//===----------------------------------------------------------------------===//
// Its time
//===----------------------------------------------------------------------===//

constexpr double kNever = std::numeric_limits<double>::infinity();

/// Each instance writes all of a result that lacks its axis, to be read again.
double StepModel::estimateCopies(ArrayRef<AxisSplit> splits,
                                 double count) const {
  constexpr double kMostExtraBytes = 1 << 28;
  double extra = sum(results, splits) * count - sum(results, {});
  if (extra > kMostExtraBytes)
    return kNever;
  return 2 * extra / steps / (kMemoryBytes * multiprocessors);
}

double StepModel::estimateThread(ArrayRef<AxisSplit> splits, double count,
                                 bool isForced) const {
  double work = 0, code = 0;
  for (const Work &op : works) {
    code += op.points.in(splits)*op.cost;
    work += op.points.in(splits)*op.cost * op.runs;
  }
  // Half of the state is temporaries, and the uses of an input share it.
  double bytes = (sum(state, splits) + sum(inputs, splits)) / 2;
  if (!isForced &&
      (!isStatic || code > kMostThreadWork || bytes > kMostThreadBytes))
    return kNever;
  // A lone warp issues a dependent instruction every few cycles.
  return kWarpStage +
         1.5 * work * std::max(1.0, count / (kOperations * multiprocessors));
}

double StepModel::estimateBlocks(ArrayRef<AxisSplit> splits, double count,
                                 const Team &team, bool isForced) const {
  auto blocks = double(team.blocks);
  auto getPoints = [&](const Work &op) {
    return op.points.in(splits) / (op.weights.whole > 0 ? blocks : 1);
  };
  double width = 1, weights = 0, weightReads = 0, exchanges = 0, exchanged = 0;
  bool isUnrolled = true;
  for (const Work &op : works) {
    bool hasWeights = op.weights.whole > 0;
    width = std::max(width, getPoints(op) / (hasWeights ? 32 : 1));
    weights += op.weights.in(splits) / blocks;
    weightReads += op.weights.in(splits) / blocks * op.runs;
    exchanges += hasWeights ? op.runs : 0;
    exchanged += op.result.in(splits)*op.runs;
    isUnrolled &= !hasWeights ||
                  getPoints(op) <= double(kMostTeamThreads * kMostTileCost) / 2;
  }
  double threads = team.threads != 0
                       ? double(team.threads)
                       : std::clamp<double>(width, kWarpSize, kMostTeamThreads);

  double stateBytes = sum(state, splits);
  if (team.scope == InstanceScope::Cluster)
    stateBytes += 2 * exchanged;
  auto budget = double(getStateBudget(limits));
  if (blocks > 1 &&
      (exchanges == 0 || (!isForced && !isUnrolled) || stateBytes > budget))
    return kNever;

  // Weights fill the registers, then the shared memory that the state leaves.
  double registers = kWeightsShare * 4 * limits.registersPerMultiprocessor;
  double beyond = isUnrolled ? std::max(0.0, weights - registers) : weights;
  double inShared = std::clamp(limits.sharedBytesPerBlock - stateBytes, 0.0,
                               isUnrolled ? beyond : 0);
  double memory =
      (inShared / kSharedBytes + (beyond - inShared) / kCachedBytes) *
          weightReads / std::max(weights, 1.0) +
      std::max(0.0, stateBytes - budget) * 2 / kCachedBytes;

  double alone = memory, shared = memory;
  for (const Work &op : works) {
    double cost = op.cost * op.runs * (op.weights.whole > 0 ? 1.5 : 1);
    double points = getPoints(op);
    alone += cost * std::ceil(points / std::min(threads, kOperations));
    shared += cost * std::max<double>(points, kWarpSize) / kOperations;
  }
  alone += stages * (threads <= kWarpSize ? kWarpStage : kBlockStage);
  if (team.scope == InstanceScope::Cluster)
    alone += exchanges * (kClusterExchange + kPerClusterBlock * blocks) +
             exchanged / kCachedBytes;
  if (team.scope == InstanceScope::Grid)
    alone += exchanges * (kGridExchange + kPerGridBlock * blocks) +
             exchanged / kCachedBytes;

  // Blocks that share a multiprocessor hide each other's waits.
  double sites = multiprocessors / blocks;
  if (team.scope == InstanceScope::Cluster)
    sites = std::max(limits.countResidentClusters(int(team.blocks)), 1);
  double each = std::ceil(count / std::max(std::floor(sites), 1.0));
  double together = std::floor(
      std::min({16.0, 1024 / threads, registers / std::max(weights, 1.0),
                limits.sharedBytesPerBlock / std::max(stateBytes, 1.0)}));
  return std::max(std::ceil(each / std::max(together, 1.0)) * alone,
                  each * shared) +
         (each - 1) * shared / 4;
}

void StepModel::consider(ArrayRef<AxisSplit> splits,
                         std::optional<InstanceScope> only,
                         ScopeChoice &best) const {
  int64_t instances = 1;
  for (const AxisSplit &split : splits)
    instances *= split.count;
  if (instances > kMostInstances)
    return;
  auto count = double(instances);
  double copies = estimateCopies(splits, count);
  auto offer = [&](Team team) {
    if (only && team.scope != only)
      return;
    double cycles =
        copies + (team.scope == InstanceScope::Thread
                      ? estimateThread(splits, count, only.has_value())
                      : estimateBlocks(splits, count, team, only.has_value()));
    // Simpler choices come first, and keep their place unless clearly slower.
    if (cycles < 0.97 * best.cyclesPerStep)
      best = {SmallVector<AxisSplit, 2>(splits), team, cycles};
  };
  offer({InstanceScope::Thread, 1});
  if (only)
    offer({InstanceScope::Warp, kWarpSize});
  // Asked for, a block must not become a warp.
  offer({InstanceScope::Block, only ? 2 * kWarpSize : 0});
  for (int64_t blocks = 2; blocks <= limits.maxClusterBlocks; blocks *= 2)
    offer({InstanceScope::Cluster, 0, blocks});
  // The blocks of a grid wait for each other, so all must be resident.
  int64_t mostBlocks =
      limits.hasCooperativeLaunch ? limits.multiprocessors / instances : 0;
  for (int64_t blocks = 2; blocks < mostBlocks && !only; blocks *= 2)
    offer({InstanceScope::Grid, 0, blocks});
  if (mostBlocks > 1)
    offer({InstanceScope::Grid, 0, mostBlocks});
}

ScopeChoice StepModel::choose(std::optional<InstanceScope> only) const {
  auto divisors = llvm::map_to_vector(
      candidates, [](auto *axis) { return getDivisors(axis->extent); });
  ScopeChoice best;
  consider({}, only, best);
  for (auto [axis, counts] : llvm::zip(candidates, divisors))
    for (int64_t count : counts)
      consider({{axis, count}}, only, best);
  for (size_t second : llvm::seq(candidates.size()))
    for (size_t first : llvm::seq(second))
      for (int64_t outer : divisors[first])
        for (int64_t inner : divisors[second])
          consider({{candidates[first], outer}, {candidates[second], inner}},
                   only, best);
  return best;
}

double StepModel::estimateSeparateKernels() const {
  double cycles = (stages + 1) * kLaunch, work = 0;
  for (const Work &op : works)
    work += op.runs * op.points.whole * op.cost;
  // A step that touches little of a large state is still no case for launches.
  if (work / kOperations <= cycles)
    return kNever;
  for (const Work &op : works)
    cycles += op.runs *
              (2 * op.points.whole * op.cost / kOperations +
               op.weights.whole / kCachedBytes) /
              multiprocessors;
  return cycles;
}

ScopeChoice chooseScope(Operation *loop, const LoopAxes &axes,
                        const DeviceLimits &limits,
                        std::optional<InstanceScope> preferred) {
  StepModel model(loop, axes, limits);
  ScopeChoice choice = model.choose(preferred);
  return choice.cyclesPerStep == kNever ? model.choose(std::nullopt) : choice;
}

bool runsBestOnChip(Operation *loop, const DeviceLimits &limits) {
  LoopAxes axes = analyzeAxes(loop);
  StepModel model(loop, axes, limits);
  return model.choose(std::nullopt).cyclesPerStep <=
         model.estimateSeparateKernels();
}

} // namespace mlir::hop::cuda
