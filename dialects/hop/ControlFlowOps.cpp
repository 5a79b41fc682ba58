//===- ControlFlowOps.cpp - Verifiers of loops and branches ---------------===//

#include "dialects/hop/HopOps.h"
#include "mlir/IR/PatternMatch.h"

#define GET_OP_CLASSES
#include "dialects/hop/ControlFlowOps.cpp.inc"

namespace mlir::hop {

void HopDialect::registerControlFlowOps() {
  addOperations<
#define GET_OP_LIST
#include "dialects/hop/ControlFlowOps.cpp.inc"
      >();
}

YieldOp ScanOp::getYield() { return cast<YieldOp>(getBody()->back()); }
YieldOp WhileLoopOp::getYield() { return cast<YieldOp>(getBody()->back()); }
YieldOp CondOp::getThenYield() { return cast<YieldOp>(getThenBlock()->back()); }
YieldOp CondOp::getElseYield() { return cast<YieldOp>(getElseBlock()->back()); }

static LogicalResult verifyEndsInYield(Operation *op) {
  for (Region &region : op->getRegions()) {
    if (region.front().empty() || !isa<YieldOp>(region.front().back()))
      return op->emitOpError("expects each region to end in hop.yield");
  }
  return success();
}

static std::string describeExtent(int64_t extent) {
  return ShapedType::isDynamic(extent) ? "?" : std::to_string(extent);
}

/// Spells a layout as "(16, 4, 1)", or gives nothing for other types.
static std::optional<std::string> describeStrides(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  if (!buffer || !buffer.isStrided())
    return std::nullopt;
  SmallVector<int64_t> strides = buffer.getStridesAndOffset().first;
  return "(" + llvm::join(llvm::map_to_vector(strides, describeExtent), ", ") +
         ")";
}

/// Checks that every carry has, at `where`, the type that it entered with.
static LogicalResult verifyCarries(Operation *loop, TypeRange entering,
                                   TypeRange found, StringRef where) {
  if (entering.size() != found.size())
    return loop->emitOpError() << "has " << entering.size() << " carries, but "
                               << where << ' ' << found.size() << " values";
  for (auto [number, expected, actual] : llvm::enumerate(entering, found)) {
    if (expected == actual)
      continue;
    auto before = describeStrides(expected), after = describeStrides(actual);
    if (before && after && before != after)
      return loop->emitOpError()
             << "carry " << number
             << " has two layouts: it enters with strides " << *before
             << ", but " << where << " strides " << *after;
    return loop->emitOpError()
           << "carry " << number << " enters as " << expected << ", but "
           << where << ' ' << actual;
  }
  return success();
}

int64_t ScanOp::getNumSteps() {
  if (!getXs().empty())
    return shapeOf(getXs().front()).front();
  return getStaticLength() ? getStaticLengthAttr().getInt()
                           : ShapedType::kDynamic;
}

static LogicalResult verifyScannedInputs(ScanOp scan) {
  if (scan.getDynamicLength() && scan.getStaticLength())
    return scan.emitOpError("has two lengths");
  if (scan.getXs().empty() && !scan.getDynamicLength() &&
      !scan.getStaticLength())
    return scan.emitOpError("needs an input to scan over, or a length");

  for (auto [number, input, slice] :
       llvm::enumerate(scan.getXs(), scan.getSlices())) {
    if (rankOf(input) == 0)
      return scan.emitOpError()
             << "expects input " << number
             << " to have rank 1 or more, but got " << input.getType();
    if (shapeOf(input).front() != scan.getNumSteps())
      return scan.emitOpError()
             << "expects input " << number << " to have "
             << describeExtent(scan.getNumSteps())
             << " steps like input 0, but got " << input.getType();
    Type expected = shapedType(input).clone(shapeOf(input).drop_front());
    if (slice.getType() != expected)
      return scan.emitOpError()
             << "expects the slice of input " << number << " to be " << expected
             << ", but got " << slice.getType();
  }

  int64_t length = scan.getStaticLength() ? scan.getStaticLengthAttr().getInt()
                                          : ShapedType::kDynamic;
  if ((scan.getStaticLength() || scan.getDynamicLength()) &&
      length != scan.getNumSteps())
    return scan.emitOpError() << "has length " << describeExtent(length)
                              << ", but its inputs have "
                              << describeExtent(scan.getNumSteps()) << " steps";
  return success();
}

LogicalResult ScanOp::verify() {
  if (failed(verifyEndsInYield(*this)))
    return failure();
  size_t numArguments = getInits().size() + getXs().size();
  if (getBody()->getNumArguments() != numArguments)
    return emitOpError() << "expects a body with " << numArguments
                         << " arguments, but got "
                         << getBody()->getNumArguments();
  if (getNumResults() < getNumCarries())
    return emitOpError() << "has " << getNumCarries() << " carries, but only "
                         << getNumResults() << " results";
  if (getYield().getNumOperands() != getNumResults())
    return emitOpError() << "expects its body to yield " << getNumResults()
                         << " values (the carries, then the outputs), but got "
                         << getYield().getNumOperands();

  TypeRange carries = getInits().getTypes();
  if (failed(verifyScannedInputs(*this)) ||
      failed(verifyCarries(*this, carries, ValueRange(getCarries()).getTypes(),
                           "the body takes")) ||
      failed(verifyCarries(*this, carries, getNextCarries().getTypes(),
                           "the body yields")) ||
      failed(verifyCarries(*this, carries, getFinalCarries().getTypes(),
                           "the loop returns")))
    return failure();

  for (auto [number, output, stack] :
       llvm::enumerate(getStepOutputs(), getYs())) {
    auto step = dyn_cast<RankedTensorType>(output.getType());
    if (!step)
      return emitOpError() << "expects output " << number
                           << " to be a tensor, but got " << output.getType();
    SmallVector<int64_t> shape{getNumSteps()};
    llvm::append_range(shape, step.getShape());
    if (stack.getType() != step.clone(shape))
      return emitOpError() << "expects output " << number << " to stack to "
                           << step.clone(shape) << ", but got "
                           << stack.getType();
  }
  return success();
}

LogicalResult CondOp::verify() {
  if (failed(verifyEndsInYield(*this)))
    return failure();
  for (auto [name, yield] :
       {std::pair{"first", getThenYield()}, {"second", getElseYield()}}) {
    if (yield.getNumOperands() != getNumResults())
      return emitOpError() << "has " << getNumResults() << " results, but its "
                           << name << " branch yields "
                           << yield.getNumOperands() << " values";
    for (auto [number, expected, actual] :
         llvm::enumerate(getResultTypes(), yield.getOperandTypes())) {
      if (expected != actual)
        return emitOpError()
               << "result " << number << " is " << expected << ", but the "
               << name << " branch yields " << actual;
    }
  }
  return success();
}

/// Checks what back ends assume of a `counted` loop.
static LogicalResult verifyCounter(WhileLoopOp loop) {
  auto fail = [&] {
    return loop.emitOpError("is marked counted, so its first carry must count "
                            "up by 1 from 0 while below a fixed trip count");
  };
  if (loop.getMaxTrips())
    return loop.emitOpError("is marked counted, so it cannot have max_trips");
  if (loop.getInits().empty() || !loop.getInits().front().getType().isIndex() ||
      !isZeroInteger(loop.getInits().front()))
    return fail();
  auto test = loop.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt ||
      test.getLhs() != loop.getConditionBlock()->getArgument(0) ||
      test.getRhs().getParentBlock() == loop.getConditionBlock())
    return fail();
  auto step = loop.getNextCarries().front().getDefiningOp<arith::AddIOp>();
  if (!step || step.getLhs() != loop.getCarries().front() ||
      !isOneInteger(step.getRhs()))
    return fail();
  return success();
}

Value WhileLoopOp::getTripCount() {
  assert(getCounted() && "only a counted loop has a trip count");
  return getCondition().getDefiningOp<arith::CmpIOp>().getRhs();
}

LogicalResult WhileLoopOp::verify() {
  if (failed(verifyEndsInYield(*this)))
    return failure();
  TypeRange carries = getInits().getTypes();
  if (failed(verifyCarries(*this, carries,
                           getConditionBlock()->getArgumentTypes(),
                           "the condition takes")) ||
      failed(verifyCarries(*this, carries, getBody()->getArgumentTypes(),
                           "the body takes")) ||
      failed(verifyCarries(*this, carries, getNextCarries().getTypes(),
                           "the body yields")) ||
      failed(
          verifyCarries(*this, carries, getResultTypes(), "the loop returns")))
    return failure();

  TypeRange tests = getConditionBlock()->back().getOperandTypes();
  Type bit = IntegerType::get(getContext(), 1);
  if (tests.size() != 1 ||
      (tests[0] != bit && tests[0] != RankedTensorType::get({}, bit)))
    return emitOpError()
           << "expects its condition to yield one tensor<i1>, but got ("
           << tests << ")";
  return success();
}

LogicalResult WhileLoopOp::verifyRegions() {
  return getCounted() ? verifyCounter(*this) : success();
}

static LogicalResult expectTypes(Operation *op, StringRef what,
                                 TypeRange actual, TypeRange expected) {
  if (llvm::equal(actual, expected))
    return success();
  return op->emitOpError() << "expects " << what << " (" << expected
                           << "), but got (" << actual << ")";
}

LogicalResult CustomVjpOp::verifyRegions() {
  if (failed(verifyEndsInYield(*this)))
    return failure();
  auto expect = std::bind_front(expectTypes, getOperation());
  TypeRange yielded = getForwardBlock()->back().getOperandTypes();
  if (failed(expect("its first region to take",
                    getForwardBlock()->getArgumentTypes(),
                    getOperandTypes())) ||
      failed(expect("its first region to begin by yielding",
                    yielded.take_front(getNumResults()), getResultTypes())))
    return failure();
  SmallVector<Type> given(getResiduals().getTypes());
  if (!llvm::all_of(given, llvm::IsaPred<RankedTensorType>))
    return emitOpError() << "expects its residuals to be tensors, but got ("
                         << TypeRange(given) << ")";
  llvm::append_range(given, getResultTypes());
  if (failed(expect("its backward region to take",
                    getBackwardBlock()->getArgumentTypes(), given)))
    return failure();
  return expect("its backward region to yield",
                getBackwardBlock()->back().getOperandTypes(),
                getOperandTypes());
}

SmallVector<Value> CustomJvpOp::getRuleOperands(ValueRange tangents) {
  SmallVector<Value> operands(getInputs());
  llvm::append_range(operands, getResults());
  llvm::append_range(operands, tangents);
  return operands;
}

LogicalResult CustomJvpOp::verifyRegions() {
  auto expect = std::bind_front(expectTypes, getOperation());
  SmallVector<Value> given = getRuleOperands(getInputs());
  return failure(
      failed(verifyEndsInYield(*this)) ||
      failed(expect("its first region to take",
                    getPrimalBlock()->getArgumentTypes(), getOperandTypes())) ||
      failed(expect("its first region to yield",
                    getPrimalBlock()->back().getOperandTypes(),
                    getResultTypes())) ||
      failed(expect("its tangent region to take",
                    getRuleBlock()->getArgumentTypes(), ValueRange(given))) ||
      failed(expect("its tangent region to yield",
                    getRuleBlock()->back().getOperandTypes(),
                    getResultTypes())));
}

LogicalResult CallbackOp::verify() {
  if (rankOf(getHandle()) != 0 || !elementTypeOf(getHandle()).isInteger(64))
    return emitOpError() << "expects a handle of one i64, but got "
                         << getHandle().getType();
  for (Value result : getResults()) {
    if (!shapedType(result).hasStaticShape())
      return emitOpError() << "expects results of static shapes, but got "
                           << result.getType();
  }
  return success();
}

void CallbackOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  // Even a pure one must stay on the host's thread, and in its branch.
  effects.emplace_back(MemoryEffects::Write::get());
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    if (operand.getOperandNumber() > getInputs().size())
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    else
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
}

LogicalResult CallbackOp::canonicalize(CallbackOp op,
                                       PatternRewriter &rewriter) {
  if (op.getNumResults() == 0 || !op.use_empty())
    return failure();
  rewriter.eraseOp(op);
  return success();
}

} // namespace mlir::hop
