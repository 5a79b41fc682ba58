//===- Loops.cpp - Tracing scan, whileLoop and the loops built on them ----===//

#include "api/Types.h"
#include "api/tracer/Promotion.h"
#include "api/tracer/Shapes.h"
#include "dialects/hop/Marks.h"
#include "hop/control_flow.h"
#include "hop/indexing.h"
#include "hop/ops.h"

namespace hop {

using namespace tracer;
using flat::TensorsPair;
using mlir::ValueRange;

/// Wraps each of `values`, weakly where its counterpart in `models` is weak.
static Tensors wrapLike(ValueRange values, llvm::ArrayRef<Tensor> models) {
  Tensors tensors;
  for (auto [value, model] : llvm::zip_equal(values, models))
    tensors.push_back(wrap(value, model.isWeak()));
  return tensors;
}

/// Checks what a body gave for its carries, and converts what must give way.
static Tensors checkNextCarries(const Tensors &init, Tensors next) {
  if (next.size() != init.size())
    fail("the carry starts as ", counted(init.size(), "tensor"),
         ", but the body gives ", next.size());
  for (auto [position, first, carry] : llvm::enumerate(init, next)) {
    std::optional<Precision> common = join(first, asTensor(carry));
    if (!common)
      fail("carry ", position, " starts as ", first.type(),
           ", but the body gives ", carry.type(),
           first.shape() != carry.shape()
               ? "; start it with the shape that every step will have"
               : "; convert one of them with astype");
    carry = convert(carry, *common);
  }
  return next;
}

static bool convertsTo(mlir::Operation *user, mlir::Type type) {
  return mlir::isa<mlir::CastOpInterface>(user) &&
         user->getResult(0).getType() == type;
}

/// A weak carry takes the type that the body gives it. The body was traced with
/// the old type, so the uses of `carry` that do not convert it get that back.
static void retypeCarry(mlir::BlockArgument carry, mlir::Type type) {
  Type from = fromMlir(carry.getType());
  llvm::SmallVector<mlir::OpOperand *> uses;
  llvm::SmallVector<mlir::Operation *> conversions;
  for (mlir::OpOperand &use : carry.getUses()) {
    if (convertsTo(use.getOwner(), type))
      conversions.push_back(use.getOwner());
    else
      uses.push_back(&use);
  }
  for (mlir::Operation *conversion : conversions) {
    conversion->getResult(0).replaceAllUsesWith(carry);
    conversion->erase();
  }
  carry.setType(type);
  if (uses.empty())
    return;
  builder().setInsertionPointToStart(carry.getOwner());
  Value asTraced = convert(carry, from.dtype);
  for (mlir::OpOperand *use : uses)
    use->set(asTraced);
}

/// Gives `loop` the carry types of `next`, and returns its final carries.
static Tensors settleCarries(mlir::Operation *loop, const Tensors &next) {
  mlir::OpBuilder::InsertionGuard guard(builder());
  for (auto [position, carry] : llvm::enumerate(next)) {
    mlir::OpOperand &init = loop->getOpOperand(position);
    mlir::Type type = toMlir(carry.type(), loop->getContext());
    if (init.get().getType() == type)
      continue;
    builder().setInsertionPoint(loop);
    init.set(convertChecked(init.get(), carry.dtype()));
    loop->getResult(position).setType(type);
    eraseUnusedOps(loop);
    for (mlir::Region &region : loop->getRegions())
      retypeCarry(region.getArgument(position), type);
  }
  return wrapLike(loop->getResults().take_front(next.size()), next);
}

/// Whether the body has made an integer carry into the float `next`, but has
/// also computed with it as an integer, which no conversion can put right.
static bool isMisreadAsInteger(mlir::Operation *loop, size_t position,
                               const Tensor &next) {
  Type first = fromMlir(loop->getOperand(position).getType());
  if (kindOf(first.dtype) == kindOf(next.dtype()))
    return false;
  eraseUnusedOps(loop);
  mlir::Type type = toMlir(next.type(), loop->getContext());
  return llvm::any_of(loop->getRegions(), [&](mlir::Region &region) {
    return !llvm::all_of(
        region.getArgument(position).getUsers(),
        [&](mlir::Operation *user) { return convertsTo(user, type); });
  });
}

/// Builds a loop whose carries have the types that its body gives them.
/// `traceFrom` takes the first carries, and fills in the next ones. Returns the
/// loop and its final carries.
static std::pair<mlir::Operation *, Tensors>
traceLoop(Tensors init,
          llvm::function_ref<mlir::Operation *(const Tensors &, Tensors &)>
              traceFrom) {
  while (true) {
    Tensors next;
    mlir::Operation *loop = traceFrom(init, next);
    auto misread =
        llvm::filter_to_vector(llvm::seq(init.size()), [&](size_t position) {
          return isMisreadAsInteger(loop, position, next[position]);
        });
    if (misread.empty())
      return {loop, settleCarries(loop, next)};
    loop->erase();
    for (size_t position : misread)
      init[position] = convert(init[position], precisionOf(next[position]));
  }
}

/// Moves the scanned axis of each input to the front.
static Tensors checkInputs(const Tensors &xs, const ScanOptions &options) {
  if (xs.empty() && !options.length)
    fail("there are no inputs to step along, so give the number of steps with "
         "{.length = n}");
  Tensors inputs;
  for (const Tensor &x : xs) {
    inputs.push_back(moveAxis(x, options.axis, 0));
    int64_t steps = inputs.back().shape().front();
    if (steps != inputs.front().shape().front())
      fail("expected inputs of one length along axis ", options.axis,
           ", but got ", xs.front().type(), " and ", x.type());
    if (options.length && options.length->size != steps)
      fail("expected inputs of the length ", listed({&options.length->size, 1}),
           " along axis ", options.axis, ", but got ", x.type());
    if (options.length)
      inputs.back() = requireExtents(inputs.back(), {*options.length});
  }
  return inputs;
}

static std::optional<int64_t> checkCheckpoint(const ScanOptions &options) {
  if (std::holds_alternative<Automatic>(options.checkpoint))
    return mlir::hop::ScanOp::kAutoCheckpoint;
  const auto *every = std::get_if<int64_t>(&options.checkpoint);
  if (every && *every < 1)
    fail("expected a checkpoint of at least 1 or hop::automatic, but got ",
         *every);
  return every ? std::optional(*every) : std::nullopt;
}

TensorsPair flat::scan(
    const Tensors &init, const Tensors &xs,
    const std::function<TensorsPair(const Tensors &, const Tensors &)> &body,
    const ScanOptions &options, Location where) {
  OpScope op("scan", where);
  Tensors inputs = checkInputs(xs, options), outputs;
  std::optional<int64_t> checkpoint = checkCheckpoint(options);
  auto [loop, last] = traceLoop(init, [&](const Tensors &first, Tensors &next) {
    auto traceBody = [&](ValueRange carries, ValueRange slices) {
      RegionScope region;
      std::tie(next, outputs) =
          op.callBody(body, wrapLike(carries, first), wrapLike(slices, xs));
      next = checkNextCarries(first, next);
      Values yielded = valuesOf(next);
      llvm::append_range(yielded, valuesOf(outputs));
      return yielded;
    };
    mlir::hop::ScanOp scan = builder().scan(
        valuesOf(first), valuesOf(inputs),
        xs.empty() ? resolveExtent(*options.length) : OpFoldResult(),
        options.reverse, traceBody);
    if (checkpoint)
      scan.setCheckpoint(checkpoint);
    return scan;
  });

  Tensors ys = wrapLike(loop->getResults().drop_front(init.size()), outputs);
  for (Tensor &y : ys)
    y = moveAxis(y, 0, std::clamp(options.axis, -y.rank(), y.rank() - 1));
  return {last, ys};
}

void checkpointStep(Location where) {
  OpScope op("checkpointStep", where);
  mlir::Region *region = builder().getBlock()->getParent();
  if (auto scan = region->getParentOfType<mlir::hop::ScanOp>())
    scan.setCheckpoint(1);
}

Tensors flat::whileLoop(const Tensors &init,
                        const std::function<Tensor(const Tensors &)> &condition,
                        const Body &body, const WhileOptions &options,
                        Location where) {
  OpScope op("whileLoop", where);
  if (options.maxTrips && *options.maxTrips < 0)
    fail("maxTrips cannot be negative, but got ", *options.maxTrips);
  auto traceFrom = [&](const Tensors &first, Tensors &next) {
    auto traceCondition = [&](ValueRange carries) {
      RegionScope region;
      Tensor go = asTensor(op.callBody(condition, wrapLike(carries, first)));
      if (go.type() != boolean())
        fail("expected the condition to give ", boolean(), ", but got ",
             go.type(), "; compare it, or reduce it with any or all");
      return valueOf(go);
    };
    auto traceBody = [&](ValueRange carries) {
      RegionScope region;
      next =
          checkNextCarries(first, op.callBody(body, wrapLike(carries, first)));
      return valuesOf(next);
    };
    mlir::hop::WhileLoopOp loop =
        builder().whileLoop(valuesOf(first), traceCondition, traceBody);
    loop.setMaxTrips(options.maxTrips);
    return loop;
  };
  return traceLoop(init, traceFrom).second;
}

/// The counter comes last, so that errors number the user's carries rightly.
Tensors flat::foriLoop(
    const Operand &lower, const Operand &upper, const Tensors &init,
    const std::function<Tensors(const Tensor &, const Tensors &)> &body) {
  OpScope op("foriLoop", lower);
  Tensors bounds = promoteAll(
      {asInteger(lower, "each bound"), asInteger(upper, "each bound")});
  // The loop counts in 32 bits or more, but the body sees the bounds' own type.
  DType given = promoteAll({asTensor(lower), asTensor(upper)})[0].dtype();
  auto step = [&](const Tensors &carries) {
    Tensors state(carries.begin(), carries.end() - 1);
    Tensor counter = carries.back();
    if (isInteger(given) && given != counter.dtype())
      counter = astype(counter, given);
    state = checkNextCarries(init, op.callBody(body, counter, state));
    state.push_back(carries.back() + 1);
    return state;
  };
  Tensors carries = init;
  carries.push_back(bounds[0]);

  // A scan is cheaper to differentiate, but its length cannot depend on data.
  std::optional<int64_t> first = knownInteger(valueOf(bounds[0])),
                         stop = knownInteger(valueOf(bounds[1]));
  std::optional<Extent> length;
  if (int64_t trips = 0;
      first && stop && !llvm::SubOverflow(*stop, *first, trips))
    length = std::max<int64_t>(trips, 0);
  else if (const auto *extent = std::get_if<Extent>(&upper.value);
           extent && first == 0)
    length = *extent;

  auto scanStep = [&](const Tensors &state, const Tensors &) {
    return TensorsPair{step(state), {}};
  };
  auto isBelow = [&](const Tensors &state) { return state.back() < bounds[1]; };
  carries = length ? flat::scan(carries, {}, scanStep, {.length = length}).first
                   : flat::whileLoop(carries, isBelow, step);
  carries.pop_back();
  return carries;
}

Tensors flat::map(const Tensors &xs, const Body &body, Location where) {
  OpScope op("map", where);
  if (xs.empty())
    fail("expected at least one input");
  auto step = [&](const Tensors &, const Tensors &slices) {
    return TensorsPair{{}, op.callBody(body, slices)};
  };
  return flat::scan({}, xs, step).second;
}

/// A scan that starts from the first element, since `combine` need have no
/// identity.
Tensors flat::associativeScan(const Tensors &xs, const BinaryBody &combine,
                              const AssociativeScanOptions &options,
                              Location where) {
  OpScope op("associativeScan", where);
  if (xs.empty())
    fail("expected at least one input");
  Tensors inputs = checkInputs(xs, {.axis = options.axis}), firsts, others;
  Slice head = options.reverse ? Slice{.start = -1} : Slice{.stop = 1};
  Slice tail = options.reverse ? Slice{.stop = -1} : Slice{.start = 1};
  for (const Tensor &input : inputs) {
    // As a tensor, the position is allowed on an empty axis too.
    firsts.push_back(input[asTensor(options.reverse ? -1 : 0)]);
    others.push_back(input[tail]);
  }
  auto step = [&](const Tensors &sofar, const Tensors &slices) {
    Tensors next = checkNextCarries(sofar, op.callBody(combine, sofar, slices));
    return TensorsPair{next, next};
  };
  auto [last, ys] =
      flat::scan(firsts, others, step, {.reverse = options.reverse});
  mlir::hop::markAssociative(valueOf(last.front()).getDefiningOp(), xs.size());
  for (auto [y, input] : llvm::zip(ys, inputs)) {
    if (input.isWeak())
      input = convert(input, precisionOf(y));
    if (input.shape().front() == dynamic)
      y = input.at(tail).set(y); // Keeps the very same `?`.
    else if (options.reverse)
      y = concatenate({y, input[head]});
    else
      y = concatenate({input[head], y});
    y = moveAxis(y, 0, options.axis);
  }
  return ys;
}

} // namespace hop
