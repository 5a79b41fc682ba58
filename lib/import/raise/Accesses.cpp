//===- Accesses.cpp - Reads become inputs, and writes become outputs ------===//
//
//   %r = scan carry(%i = 1, %ys = %init) length(7) {
//     %x = dynamic_slice %xs[%i - 1]
//     yield %i + 1, dynamic_update_slice %ys[%i], f(%x)
//   }
//     =>
//   %stack = scan over(%x = %xs[0:7]) { yield f(%x) }
//   %r = dynamic_update_slice %init[1], %stack
//
// The window must move along one dimension, by a constant stride, and must be
// proved never to be clamped there.
//
//===----------------------------------------------------------------------===//

#include "lib/import/raise/Steps.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::hop {

void simplifyPositions(ScanOp scan, const LoopFacts &facts) {
  IntegerAnalysis analysis(scan, facts);
  auto findRow = [&](TensorBuilder &b, Value table, Value indices) -> Value {
    std::optional<Linear> row = analysis.describe(indices);
    if (!row || !isSingle(indices) || !analysis.isAtMost(0, *row) ||
        !analysis.isAtMost(*row + 1, analysis.describeExtent(table, 0)))
      return nullptr;
    return b.reshape(indices, {});
  };
  scan.getBody()->walk([&](Operation *op) {
    TensorBuilder b(op);
    if (auto select = dyn_cast<arith::SelectOp>(op)) {
      if (std::optional<int64_t> holds =
              analysis.getConstant(select.getCondition()))
        select.replaceAllUsesWith(select.getOperand(*holds ? 1 : 2));
    } else if (auto read = dyn_cast<GatherOp>(op);
               read && read.getBatchDims() == 0) {
      if (Value row = findRow(b, read.getInput(), read.getIndices()))
        read.replaceAllUsesWith(
            b.reshape(b.readRow(read.getInput(), row), shapeOf(read)));
    } else if (auto add = dyn_cast<ScatterAddOp>(op);
               add && add.getBatchDims() == 0) {
      if (Value row = findRow(b, add.getInput(), add.getIndices())) {
        Value old = b.readRow(add.getInput(), row);
        Value sum = b.add(old, b.reshape(add.getUpdates(), shapeOf(old)));
        add.replaceAllUsesWith(b.writeRow(add.getInput(), row, sum));
      }
    }
  });
}

namespace {

/// A window of a tensor, which moves with the steps.
struct Access {
  /// Where the window lies in one dimension, at the first step.
  struct Span {
    int64_t dim;
    Linear start, size;
    bool operator==(const Span &) const = default;
  };

  Operation *op;
  Value window;
  /// The dimension that it moves along, and the others that it does not fill.
  Span moving;
  SmallVector<Span, 0> fixed = {};
  int64_t stride = 0;

  int64_t getWidth() const { return shapeOf(window)[moving.dim]; }
  bool hasWindowOf(const Access &other) const {
    return moving == other.moving && fixed == other.fixed &&
           stride == other.stride;
  }
};

/// All that the steps touch of a tensor, as a dynamic slice names it.
struct Box {
  SmallVector<Value> starts;
  SmallVector<int64_t> dims;
  MixedShape sizes;
};

class AccessRaiser {
public:
  AccessRaiser(ScanOp scan, const LoopFacts &facts)
      : scan(scan), analysis(scan, facts), b(scan) {}

  ScanOp run();

private:
  void findInvariants();
  bool isInvariant(Value value);
  void hoist();
  template <typename OpT>
  std::optional<Access> match(OpT op, Value window);
  std::optional<Access> matchWrite(BlockArgument carry);
  Box findBox(const Access &access, Value whole);
  Value orient(const Access &access, Value stack);
  Value buildInput(const Access &read);
  Value buildResult(const Access &write, Value init, Value stack);

  ScanOp scan;
  IntegerAnalysis analysis;
  TensorBuilder b;
  OpFoldResult length;
  /// The ops of the body that can move in front of the scan, in order.
  SetVector<Operation *> invariants;
  SmallVector<Access, 0> reads, writes;
};

} // namespace

void AccessRaiser::findInvariants() {
  scan.getBody()->walk([&](Operation *op) {
    if (op->getNumRegions() != 0 || op->getNumResults() != 1 || !isPure(op) ||
        op->hasAttr("in_bounds"))
      return;
    // What a branch guards may be costly, and seldom needed.
    bool isWorthMoving =
        op->getParentOp() == scan || isView(op) || isSingle(op->getResult(0));
    if (isWorthMoving && llvm::all_of(op->getOperands(), [&](Value operand) {
          return isInvariant(operand);
        }))
      invariants.insert(op);
  });
}

bool AccessRaiser::isInvariant(Value value) {
  // An extent may lead into a region of some earlier op.
  return value &&
         (value.getParentRegion()->isProperAncestor(&scan.getRegion()) ||
          invariants.contains(value.getDefiningOp()));
}

/// Moves out what the inputs and the results will be made from.
void AccessRaiser::hoist() {
  DenseSet<Operation *> needed;
  auto need = [&](ValueRange values) {
    for (Value value : values)
      needed.insert(value.getDefiningOp());
  };
  for (const Access &access : llvm::concat<Access>(reads, writes)) {
    need(access.op->getOperand(0));
    need(analysis.getSources(access.moving.start));
    for (const Access::Span &span : access.fixed)
      need(analysis.getSources(span.start));
  }
  for (Operation *op : llvm::reverse(invariants)) {
    if (needed.contains(op))
      need(op->getOperands());
  }
  for (Operation *op : invariants) {
    if (needed.contains(op))
      op->moveBefore(scan);
  }
}

template <typename OpT>
std::optional<Access> AccessRaiser::match(OpT op, Value window) {
  Access access{.op = op, .window = window, .moving = {}};
  unsigned step = analysis.getStepNumber(scan);
  for (auto [dim, position] : llvm::zip(op.getDims(), op.getStarts())) {
    Linear start = *analysis.describe(position);
    Access::Span span{dim, start, analysis.describeExtent(window, dim)};
    auto stride = int64_t(span.start.take(step));
    if (!analysis.isKnown(span.size) ||
        !llvm::all_of(analysis.getSources(span.start),
                      [&](Value source) { return isInvariant(source); }))
      return std::nullopt;
    if (stride == 0) {
      access.fixed.push_back(span);
      continue;
    }
    Linear extent = analysis.describeExtent(op.getInput(), dim);
    if (access.stride != 0 || stride == INT64_MIN ||
        !analysis.isAtMost(0, start) ||
        !analysis.isAtMost(start + span.size, extent))
      return std::nullopt;
    access.moving = span;
    access.stride = stride;
  }
  if (access.stride == 0)
    return std::nullopt;
  // The windows must not overlap, and no view splits or strides a `?`.
  int64_t width = access.getWidth(), stride = std::abs(access.stride);
  bool skipsRows = width == 1 && isa<DynamicSliceOp>(access.op);
  if ((stride != width && !skipsRows) ||
      (stride != 1 && ShapedType::isDynamic(scan.getNumSteps())))
    return std::nullopt;
  return access;
}

/// Matches a carry of which each step replaces a window, and reads at most that
/// window, as `buffer[i] += x` does. Such a read sees the init, and gets that.
std::optional<Access> AccessRaiser::matchWrite(BlockArgument carry) {
  Value next = scan.getNextCarries()[carry.getArgNumber()];
  auto update = next.getDefiningOp<DynamicUpdateSliceOp>();
  if (!update || update.getInput() != carry || !next.hasOneUse())
    return std::nullopt;
  std::optional<Access> write = match(update, update.getUpdate());
  auto isHarmless = [&](OpOperand &use) {
    auto slice = dyn_cast<DynamicSliceOp>(use.getOwner());
    if (!slice)
      return &use == &update.getInputMutable() ||
             isa<tensor::DimOp>(use.getOwner());
    std::optional<Access> read = match(slice, slice);
    return read && read->hasWindowOf(*write);
  };
  if (!write || !llvm::all_of(carry.getUses(), isHarmless))
    return std::nullopt;
  carry.replaceAllUsesExcept(scan.getInits()[carry.getArgNumber()], update);
  return write;
}

Box AccessRaiser::findBox(const Access &access, Value whole) {
  SmallVector<Access::Span> spans(access.fixed.begin(), access.fixed.end());
  spans.push_back(access.moving);
  llvm::sort(spans, [](auto &lhs, auto &rhs) { return lhs.dim < rhs.dim; });
  Box box;
  for (auto [dim, start, size] : spans) {
    bool isDynamic = shapedType(access.window).isDynamicDim(dim);
    // How far the lowest window lies from the first.
    Linear travel;
    if (dim == access.moving.dim) {
      travel = (analysis.describeLength(scan) - 1) * access.stride;
      size = size + (access.stride < 0 ? travel * -1 : travel);
      travel = access.stride < 0 ? travel : 0;
      isDynamic = isa<Value>(length);
    }
    if (size == analysis.describeExtent(whole, dim) &&
        isDynamic == shapedType(whole).isDynamicDim(dim))
      continue;
    Value lowest;
    if (isDynamic && travel != 0) {
      Value first = b.index(analysis.materialize(b, start + 1));
      lowest = b.sub(first, b.index(length));
    } else {
      lowest = b.index(analysis.materialize(b, start + travel));
    }
    box.dims.push_back(dim);
    box.starts.push_back(lowest);
    if (!isDynamic)
      box.sizes.push_back(analysis.materialize(b, size));
    else if (dim == access.moving.dim)
      box.sizes.push_back(length);
    else
      box.sizes.push_back(b.index(analysis.materialize(b, size)));
  }
  return box;
}

/// Takes a stack from the order of its tensor to that of the scan, or back.
Value AccessRaiser::orient(const Access &access, Value stack) {
  return (access.stride < 0) == scan.getReverse() ? stack : b.flip(stack, {0});
}

Value AccessRaiser::buildInput(const Access &read) {
  Value rows = read.op->getOperand(0);
  if (Box box = findBox(read, rows); !box.dims.empty())
    rows = b.dynamicSlice(rows, box.starts, box.dims, box.sizes);
  int64_t dim = read.moving.dim;
  SmallVector<int64_t> shape(shapeOf(rows));
  shape[dim] = scan.getNumSteps();
  if (read.getWidth() != 1) {
    shape.insert(shape.begin() + dim + 1, read.getWidth());
    rows = b.reshape(rows, shape);
  } else {
    SmallVector<int64_t> offsets(shape.size(), 0), steps(shape.size(), 1);
    steps[dim] = std::abs(read.stride);
    rows = b.slice(rows, offsets, shape, steps);
  }
  return orient(read, b.moveDim(rows, dim, 0));
}

Value AccessRaiser::buildResult(const Access &write, Value init, Value stack) {
  int64_t dim = write.moving.dim;
  Value rows = b.moveDim(orient(write, stack), 0, dim);
  if (write.getWidth() != 1) {
    SmallVector<int64_t> shape(shapeOf(write.window));
    shape[dim] *= scan.getNumSteps();
    rows = b.reshape(rows, shape);
  }
  Box box = findBox(write, init);
  return box.dims.empty()
             ? rows
             : b.dynamicUpdateSlice(init, box.starts, rows, box.dims);
}

ScanOp AccessRaiser::run() {
  findInvariants();
  for (BlockArgument carry : scan.getCarries()) {
    if (std::optional<Access> write = matchWrite(carry))
      writes.push_back(*write);
  }
  scan.getBody()->walk([&](DynamicSliceOp slice) {
    if (!isInvariant(slice.getInput()))
      return;
    if (std::optional<Access> read = match(slice, slice))
      reads.push_back(*read);
  });
  if (reads.empty() && writes.empty())
    return scan;
  hoist();
  length = b.length(scan);

  // With no inputs or outputs yet, it may run the way that most windows move.
  if (scan.getXs().empty() && scan.getYs().empty()) {
    int64_t votes = 0;
    for (const Access &access : llvm::concat<Access>(reads, writes))
      votes += access.stride < 0 ? 1 : -1;
    scan.setReverse(votes > 0);
  }

  SmallVector<Value> inputs = llvm::map_to_vector(
      reads, [&](const Access &read) { return buildInput(read); });
  for (auto [read, input] : llvm::zip(reads, inputs)) {
    Value slice =
        scan.getBody()->addArgument(reducedType(input, {0}), read.op->getLoc());
    read.window.replaceAllUsesWith(
        TensorBuilder(read.op).reshape(slice, shapeOf(read.window)));
  }
  if (scan.getXs().empty() && !inputs.empty()) {
    scan.getDynamicLengthMutable().clear();
    scan.removeStaticLengthAttr();
  }
  scan.getXsMutable().append(inputs);

  SmallVector<Type> stacks;
  for (const Access &write : writes) {
    Value row = cast<DynamicUpdateSliceOp>(write.op).getUpdate();
    if (write.getWidth() == 1)
      row = TensorBuilder(write.op).dropUnitDim(row, write.moving.dim);
    scan.getYield().getValuesMutable().append(row);
    stacks.push_back(
        RankedTensorType::Builder(cast<RankedTensorType>(row.getType()))
            .insertDim(scan.getNumSteps(), 0));
  }
  ScanOp old = scan;
  scan = cast<ScanOp>(insertResults(old, old.getNumResults(), stacks));
  for (auto [write, stack] :
       llvm::zip(writes, scan.getResults().take_back(writes.size()))) {
    auto carry = cast<BlockArgument>(write.op->getOperand(0));
    unsigned number = carry.getArgNumber();
    scan.getResult(number).replaceAllUsesWith(
        buildResult(write, scan.getInits()[number], stack));
  }
  old.erase();
  return scan;
}

ScanOp raiseAccesses(ScanOp scan, const LoopFacts &facts) {
  return AccessRaiser(scan, facts).run();
}

} // namespace mlir::hop
