//===- ArgReductions.cpp - An extreme and its position --------------------===//
//
//   %x = arith.addf %a, %b
//   %best = hop.reduce max %x dims [0]
//   %at = hop.arg_reduce max %x dims [0]
//
// becomes
//
//   %best, %at = hop.stage [m, n] reduce -inf, 0 dims [0] ins(%a, %b) {
//     yield %a + %b, hop.position 0
//   } combine {
//     yield <the pair with the greater value, or else the lesser position>
//   }
//
//===----------------------------------------------------------------------===//

#include "lib/schedule/fusion/ArgReductions.h"
#include "dialects/hop/KernelOps.h"
#include "dialects/hop/Marks.h"
#include "dialects/hop/TensorBuilder.h"

namespace mlir::hop {

static Block *addBlock(TensorBuilder &b, Region &region, TypeRange types) {
  return b.createBlock(&region, region.end(), types,
                       SmallVector<Location>(types.size(), b.getLoc()));
}

/// Whether `x` is strictly more extreme than `y`. A NaN beats every number.
static Value beats(TensorBuilder &b, ReduceKind kind, Value x, Value y) {
  bool isMax = kind == ReduceKind::Max;
  if (isFloat(x)) {
    using enum arith::CmpFPredicate;
    Value isBeatable = arith::CmpFOp::create(b, ORD, y, y);
    return arith::AndIOp::create(
        b, arith::CmpFOp::create(b, isMax ? UGT : ULT, x, y), isBeatable);
  }
  using enum arith::CmpIPredicate;
  if (!isMax)
    std::swap(x, y);
  return arith::CmpIOp::create(b, x.getType().isInteger(1) ? ugt : sgt, x, y);
}

static void buildCombiner(TensorBuilder &b, ReduceKind kind, ValueRange pairs) {
  Value first = pairs[0], firstAt = pairs[1];
  Value second = pairs[2], secondAt = pairs[3];
  Value wins = beats(b, kind, second, first);
  Value loses = beats(b, kind, first, second);
  auto isEarlier =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, secondAt, firstAt);
  kTieBreak.set(isEarlier);
  // On bools, x > y is x and not y.
  Value winsTie =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ugt, isEarlier, loses);
  Value takes = arith::OrIOp::create(b, wins, winsTie);
  YieldOp::create(b, ValueRange{b.select(takes, second, first),
                                b.select(takes, secondAt, firstAt)});
}

/// The body takes an element, and then the extent of each of `dims` but the
/// first, unless that is static.
static void buildBody(TensorBuilder &b, StageOp stage, ValueRange arguments) {
  ArrayRef<int64_t> dims = stage.getReduced();
  Value position = PositionOp::create(b, b.getI64Type(), dims.front());
  size_t next = 1;
  for (int64_t dim : dims.drop_front()) {
    int64_t size = stage.getShape()[dim];
    Value extent = ShapedType::isDynamic(size)
                       ? arguments[next++]
                       : arith::ConstantIntOp::create(b, size, /*width=*/64);
    position = b.mul(position, extent);
    position = b.add(position, PositionOp::create(b, b.getI64Type(), dim));
  }
  YieldOp::create(b, ValueRange{arguments.front(), position});
}

void lowerArgReduction(ArgReduceOp op) {
  Value input = op.getInput();
  ArrayRef<int64_t> dims = op.getDims();
  TensorBuilder b(op);
  if (dims.empty())
    return IRRewriter(op).replaceOp(op,
                                    b.full(b.shape(input), b.getI64Type(), 0));

  SmallVector<ReduceOp> extremes;
  for (Operation *user : input.getUsers()) {
    auto reduce = dyn_cast<ReduceOp>(user);
    if (!reduce || reduce->getBlock() != op->getBlock() ||
        reduce.getKind() != op.getKind() || reduce.getDims() != dims)
      continue;
    extremes.push_back(reduce);
    if (reduce->isBeforeInBlock(&*b.getInsertionPoint()))
      b.setInsertionPoint(reduce);
  }

  MixedShape shape = b.shape(input), kept;
  for (int64_t dim : otherDims(rankOf(input), dims))
    kept.push_back(shape[dim]);
  SmallVector<Value> inputs{input}, inits;
  for (int64_t dim : dims.drop_front()) {
    if (shapedType(input).isDynamicDim(dim))
      inputs.push_back(b.broadcast(b.fromIndex(shape[dim]), shape, {}));
  }
  // If no element beats the identity then all tie, and the first is at 0.
  SmallVector<Attribute> identities;
  for (TypedAttr identity :
       {getReductionIdentity(op.getKind(), elementTypeOf(input)),
        TypedAttr(b.getI64IntegerAttr(0))}) {
    identities.push_back(DenseElementsAttr::get(
        RankedTensorType::get({}, identity.getType()), identity));
    inits.push_back(b.broadcast(b.scalar(identity), kept, {}));
  }

  // An epilogue drops an extreme that nothing reads.
  bool dropsExtreme = extremes.empty();
  auto [staticShape, extents] = decomposeMixedValues(shape);
  auto stage = StageOp::create(
      b, ValueRange(inits).drop_front(dropsExtreme ? 1 : 0).getTypes(), inputs,
      inits, ValueRange(), b.getDenseI64ArrayAttr(staticShape), extents,
      op.getDimsAttr(), b.getArrayAttr(identities), dropsExtreme ? 2 : 1);
  Type element = elementTypeOf(input), i64 = b.getI64Type();
  SmallVector<Type> types(inputs.size(), i64);
  types.front() = element;
  buildBody(b, stage, addBlock(b, stage.getRegion(), types)->getArguments());
  MutableArrayRef<Region> regions = stage.getExtraRegions();
  Block *combiner = addBlock(b, regions[0], {element, i64, element, i64});
  buildCombiner(b, op.getKind(), combiner->getArguments());
  if (dropsExtreme) {
    Block *epilogue = addBlock(b, regions[1], {element, i64});
    YieldOp::create(b, ValueRange(epilogue->getArgument(1)));
  }

  IRRewriter rewriter(op);
  for (ReduceOp reduce : extremes)
    rewriter.replaceOp(reduce, stage.getResults().front());
  rewriter.replaceOp(op, stage.getResults().back());
}

/// Whether `producer` can run as part of `reduction`, and so later.
static bool canJoin(StageOp producer, StageOp reduction) {
  Block *block = reduction->getBlock();
  if (producer->getBlock() != block || producer.getNumReductions() != 0 ||
      producer.getMask() || reduction.getMask())
    return false;
  // A piece must be read from memory, and never along a reduced dimension.
  for (StageOp stage : {producer, reduction}) {
    if (!stage.getBody()->getOps<PieceOp>().empty())
      return false;
  }
  return llvm::all_of(producer->getUses(), [&](OpOperand &use) {
    Operation *user = block->findAncestorOpInBlock(*use.getOwner());
    return user == reduction ? use.getOperandNumber() == 0
                             : reduction->isBeforeInBlock(user);
  });
}

static void join(StageOp producer, StageOp reduction) {
  auto elements = cast<OpResult>(reduction.getInputs().front());
  Block *body = reduction.getBody(), *source = producer.getBody();
  body->getArgument(0).replaceAllUsesWith(
      producer.getYielded()[elements.getResultNumber()]);
  body->eraseArgument(0);

  SmallVector<Value> inputs(reduction.getInputs().drop_front());
  llvm::append_range(inputs, producer.getInputs());
  for (BlockArgument argument : source->getArguments())
    argument.replaceAllUsesWith(
        body->addArgument(argument.getType(), argument.getLoc()));
  SmallVector<Value> replaced, outputs;
  for (auto [result, output] :
       llvm::zip(producer.getResults(), producer.getYielded())) {
    if (result == elements && result.hasOneUse())
      continue;
    replaced.push_back(result);
    outputs.push_back(output);
  }
  llvm::append_range(replaced, reduction.getResults());
  body->getTerminator()->insertOperands(0, outputs);
  body->getOperations().splice(body->begin(), source->getOperations(),
                               source->begin(), std::prev(source->end()));
  source->getTerminator()->dropAllReferences();

  OpBuilder b(reduction);
  auto fused = StageOp::create(
      b, reduction.getLoc(), ValueRange(replaced).getTypes(), inputs,
      reduction.getInits(), ValueRange(), reduction.getShapeAttr(),
      reduction.getExtents(), reduction.getReducedAttr(),
      reduction.getKindsAttr(), reduction.getExtraRegions().size());
  for (auto [from, to] :
       llvm::zip(reduction->getRegions(), fused->getRegions()))
    to.takeBody(from);
  for (auto [from, to] : llvm::zip(replaced, fused.getResults()))
    from.replaceAllUsesWith(to);
  reduction.erase();
  producer.erase();
}

void fuseIntoArgReductions(Block &block) {
  for (StageOp stage : llvm::make_early_inc_range(block.getOps<StageOp>())) {
    if (!stage.getCombiner() || stage.getInputs().empty())
      continue;
    auto producer = stage.getInputs().front().getDefiningOp<StageOp>();
    if (producer && canJoin(producer, stage))
      join(producer, stage);
  }
}

} // namespace mlir::hop
