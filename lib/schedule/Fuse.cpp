//===- Fuse.cpp - Groups ops into stages ----------------------------------===//
//
//   %z = arith.addf (hop.matmul %h, %w), %x
//   %c = <elementwise ops on slices of %z, and %c0>
//   %h1 = <elementwise ops on %c and a slice of %z>
//
// becomes
//
//   %z = hop.stage [m, k, n] reduce sum dims [1] ins(%h, %w) inits(%x)
//   %c, %h1 = hop.stage [m, n / 4] ins(<the slices of %z>, %c0)
//
// Ops of one shape share a stage unless a view or another kind of op lies on a
// path between them. Upstream's linalg fusion is not used because it stops at
// slices, which is how every gated cell splits its gates, and does not merge
// siblings.
//
// A value that reaches its reader through a transpose or a reshape is stored.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/Extents.h"
#include "lib/decompose/Passes.h"
#include "lib/schedule/Passes.h"
#include "lib/schedule/Stages.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Iterators.h"

namespace mlir::hop {

#define GEN_PASS_DEF_FUSEPASS
#include "lib/schedule/Passes.h.inc"

/// The only user of `value`, if it is an `OpT` in the same block.
template <typename... OpT>
static Operation *getSoleUser(Value value) {
  if (!value.hasOneUse())
    return nullptr;
  Operation *user = *value.user_begin();
  return isa<OpT...>(user) && user->getBlock() == value.getParentBlock()
             ? user
             : nullptr;
}

static OpOperand &getOtherOperand(Operation *binary, Value operand) {
  return binary->getOpOperand(binary->getOperand(0) == operand ? 1 : 0);
}

//===----------------------------------------------------------------------===//
// Ops that are a stage by themselves
//===----------------------------------------------------------------------===//

/// Broadcasts `input`, or what `input` is itself a broadcast of.
static Value spread(TensorBuilder &b, Value input, ArrayRef<OpFoldResult> shape,
                    ArrayRef<int64_t> dims) {
  auto inner = input.getDefiningOp<BroadcastOp>();
  if (!inner)
    return b.broadcast(input, shape, dims);
  return spread(b, inner.getInput(), shape,
                llvm::map_to_vector(inner.getDims(),
                                    [&](auto dim) { return dims[dim]; }));
}

/// Makes one stage, over [batch..., m, k, n], of a product, a sum of it over
/// batch dimensions, and an addition to that.
static void lowerProduct(MatmulOp product) {
  int64_t inner = rankOf(product) - 1;
  SmallVector<int64_t> summed;
  SmallVector<Operation *> absorbed{product};
  Value result = product;
  if (auto sum = cast_if_present<ReduceOp>(getSoleUser<ReduceOp>(result));
      sum && sum.getKind() == ReduceKind::Sum &&
      llvm::all_of(sum.getDims(), [&](auto dim) { return dim < inner - 1; })) {
    summed.assign(sum.getDims());
    result = sum;
    absorbed.push_back(sum);
  }
  summed.push_back(inner);
  Value init;
  if (Operation *add = getSoleUser<arith::AddFOp, arith::AddIOp>(result);
      add && !product->hasAttr(kAloneAttr)) {
    init = getOtherOperand(add, result).get();
    result = add->getResult(0);
    absorbed.push_back(add);
  }

  TensorBuilder b(result.getDefiningOp());
  b.setLoc(product.getLoc());
  MixedShape shape = b.shape(product.getLhs());
  shape.push_back(b.extent(product.getRhs(), inner));
  Value lhs =
      spread(b, product.getLhs(), shape, otherDims(inner + 2, inner + 1));
  Value rhs =
      spread(b, product.getRhs(), shape, otherDims(inner + 2, inner - 1));
  StageBuilder stage(b, shape);
  Value left = stage.element(lhs), right = stage.element(rhs);
  stage.addReduction(ReduceKind::Sum, stage.body().mul(left, right), summed,
                     init);
  result.replaceAllUsesWith(stage.finish().getResult(0));
  for (Operation *op : llvm::reverse(absorbed))
    op->erase();
}

static void lowerIota(IotaOp iota) {
  // A scan's counter will stand in for it.
  if (llvm::all_of(iota->getUses(), [](OpOperand &use) {
        auto scan = dyn_cast<ScanOp>(use.getOwner());
        return scan && use.getOperandNumber() >= scan.getNumCarries();
      }))
    return;
  TensorBuilder b(iota);
  StageBuilder stage(b, b.shape(iota.getResult()));
  Value position = PositionOp::create(stage.body(), b.getI64Type(), 0);
  stage.addOutput(convertScalarToDtype(stage.body(), iota.getLoc(), position,
                                       elementTypeOf(iota),
                                       /*isUnsignedCast=*/false));
  iota.replaceAllUsesWith(stage.finish().getResult(0));
}

//===----------------------------------------------------------------------===//
// Making more ops neighbours
//===----------------------------------------------------------------------===//

static int64_t countStaticElements(Value tensor) {
  int64_t count = 1;
  for (int64_t extent : shapeOf(tensor))
    count *= ShapedType::isStatic(extent) ? extent : 1;
  return count;
}

/// Computes `op` once for each slice that is taken of it, if that is no more
/// work, so that it can join the stage that reads the slice.
static void distributeOverSlices(Operation *op) {
  int64_t sliced = 0;
  for (Operation *user : op->getUsers()) {
    if (!isa<SliceOp>(user) || user->getBlock() != op->getBlock())
      return;
    sliced += countStaticElements(user->getResult(0));
  }
  if (sliced > countStaticElements(op->getResult(0)))
    return;
  for (Operation *user : llvm::make_early_inc_range(op->getUsers())) {
    auto slice = cast<SliceOp>(user);
    TensorBuilder b(op);
    IRMapping mapping;
    for (Value operand : op->getOperands())
      mapping.map(operand, b.slice(operand, slice.getOffsets(), shapeOf(slice),
                                   slice.getSteps()));
    Value part = b.clone(*op, mapping)->getResult(0);
    part.setType(slice.getType());
    slice.replaceAllUsesWith(part);
    slice.erase();
  }
}

/// Gives each user its own copy of a cheap op on broadcasts, which is larger
/// to store than it is to compute again.
static void duplicateExpansion(Operation *op) {
  if (!isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::CmpIOp>(op) ||
      !llvm::all_of(op->getOperands(), [](Value operand) {
        return operand.getDefiningOp<BroadcastOp>();
      }))
    return;
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
    Operation *user = use.getOwner();
    if (user->getBlock() == op->getBlock() &&
        (isElementwise(user) || isa<ReduceOp>(user)))
      use.set(OpBuilder(op).clone(*op)->getResult(0));
  }
}

//===----------------------------------------------------------------------===//
// Grouping
//===----------------------------------------------------------------------===//

namespace {

/// An elementwise op, or a reduction with the addition that may follow it.
struct Member {
  Operation *op;
  ReduceOp reduce;
  OpOperand *init;

  /// A value that has the shape of the member's loop nest.
  Value getDomain() {
    return reduce ? reduce->getOperand(0) : op->getResult(0);
  }
};

struct Group {
  /// Views and index arithmetic that the group is the first to need.
  SmallVector<Operation *> prelude;
  /// Either the members of one stage, last first, or an op that stays as it is.
  SmallVector<Member> members;
  Operation *opaque = nullptr;
  std::optional<ArrayRef<int64_t>> reduced;
};

/// Fuses one block. It goes from the last op to the first, and puts each op in
/// the latest group that comes soon enough for all of its users. So
/// `groups[0]` is the terminator, and a higher number runs earlier.
class BlockFuser {
public:
  explicit BlockFuser(Block &block) : block(block) {}
  void run();

private:
  /// Bounds on the number of the group that computes a value.
  struct Need {
    /// The earliest group that has a user.
    size_t byUser = 0;
    /// The latest group that can compute it.
    size_t latest = 1;
  };

  Need getNeed(Operation *op) const;
  void place(Operation *op);
  void placeMember(Member member);
  void emitStage(Group &group, size_t number);

  Block &block;
  SmallVector<Group> groups;
  DenseMap<Operation *, size_t> groupOf;
  /// Uses that can read a value from a register of their own stage.
  DenseSet<OpOperand *> pointwiseUses;
};

} // namespace

static bool haveSameShape(Value lhs, Value rhs) {
  return shapeOf(lhs) == shapeOf(rhs) &&
         llvm::all_of(llvm::seq(rankOf(lhs)), [&](int64_t dim) {
           return !shapedType(lhs).isDynamicDim(dim) ||
                  traceExtent({lhs, dim}) == traceExtent({rhs, dim});
         });
}

/// Whether `op` does no work on the elements of a tensor.
static bool isFree(Operation *op) {
  return isView(op) || isa<arith::ConstantOp, tensor::EmptyOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
          llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>));
}

static Member describeMember(Operation *op) {
  if (isa<arith::AddFOp, arith::AddIOp>(op)) {
    for (Value operand : op->getOperands()) {
      auto sum = operand.getDefiningOp<ReduceOp>();
      if (sum && sum.getKind() == ReduceKind::Sum &&
          getSoleUser<arith::AddFOp, arith::AddIOp>(operand))
        return {op, sum, &getOtherOperand(op, operand)};
    }
  }
  return {op, dyn_cast<ReduceOp>(op), nullptr};
}

BlockFuser::Need BlockFuser::getNeed(Operation *op) const {
  Need need;
  for (OpOperand &use : op->getUses()) {
    size_t user = groupOf.at(block.findAncestorOpInBlock(*use.getOwner()));
    need.byUser = std::max(need.byUser, user);
    need.latest =
        std::max(need.latest, pointwiseUses.contains(&use) ? user : user + 1);
  }
  return need;
}

void BlockFuser::placeMember(Member member) {
  Need need = getNeed(member.op);
  auto accepts = [&](size_t number) {
    Group &group = groups[number];
    if (group.opaque)
      return false;
    // A reduction is complete only when its stage ends.
    if (member.reduce && (number <= need.byUser ||
                          group.reduced.value_or(member.reduce.getDims()) !=
                              member.reduce.getDims()))
      return false;
    bool feedsGroup = number == need.byUser;
    return feedsGroup ||
           haveSameShape(member.getDomain(), group.members[0].getDomain());
  };
  size_t number = need.latest;
  while (number < groups.size() && !accepts(number))
    ++number;
  if (number == groups.size())
    groups.emplace_back();

  groups[number].members.push_back(member);
  groupOf[member.op] = number;
  Operation *reader = member.op;
  if (member.reduce) {
    reader = member.reduce;
    groups[number].reduced = member.reduce.getDims();
    groupOf[reader] = number;
  }
  pointwiseUses.insert_range(llvm::make_pointer_range(reader->getOpOperands()));
}

void BlockFuser::place(Operation *op) {
  if (groupOf.contains(op))
    return;
  if (isElementwise(op) || isa<ReduceOp>(op))
    return placeMember(describeMember(op));
  if (isFree(op) && !op->hasTrait<OpTrait::IsTerminator>()) {
    size_t number = getNeed(op).byUser;
    groups[number].prelude.push_back(op);
    groupOf[op] = number;
    return;
  }
  groupOf[op] = groups.size();
  groups.emplace_back().opaque = op;
}

/// Whether `use` decides where in memory its value must end up.
static bool fixesPlace(OpOperand &use, Block &block) {
  Operation *user = use.getOwner();
  return user->getBlock() == &block &&
         (user->hasTrait<OpTrait::IsTerminator>() || isa<ConcatenateOp>(user));
}

void BlockFuser::emitStage(Group &group, size_t number) {
  TensorBuilder b(&block.back());
  b.setLoc(group.members.front().op->getLoc());
  StageBuilder stage(b, b.shape(group.members.back().getDomain()));

  // The uses that each result of the stage takes over.
  SmallVector<SmallVector<OpOperand *>> outputUses;
  SmallVector<Value> reductions;
  for (Member &member : llvm::reverse(group.members)) {
    Value result = member.op->getResult(0);
    if (member.reduce) {
      stage.addReduction(
          member.reduce.getKind(), stage.element(member.reduce.getInput()),
          member.reduce.getDims(), member.init ? member.init->get() : nullptr);
      reductions.push_back(result);
      continue;
    }
    stage.addElementwise(member.op);
    // A value that is needed in two places, such as a carry and a stack, is
    // stored twice from its register instead of being copied later.
    size_t first = outputUses.size();
    bool isPlaced = false;
    for (OpOperand &use : result.getUses()) {
      if (pointwiseUses.contains(&use) && groupOf.at(use.getOwner()) == number)
        continue;
      bool needsOwn = fixesPlace(use, block) && std::exchange(isPlaced, true);
      if (needsOwn || outputUses.size() == first) {
        stage.addOutput(stage.element(result));
        outputUses.emplace_back();
      }
      outputUses[needsOwn ? outputUses.size() - 1 : first].push_back(&use);
    }
  }

  ResultRange results = stage.finish().getResults();
  for (auto [uses, result] : llvm::zip(outputUses, results)) {
    for (OpOperand *use : uses)
      use->set(result);
  }
  for (auto [old, result] :
       llvm::zip(reductions, results.take_back(reductions.size())))
    old.replaceAllUsesWith(result);
  for (Member &member : group.members) {
    member.op->erase();
    if (member.init)
      member.reduce.erase();
  }
}

void BlockFuser::run() {
  for (Operation &op : llvm::reverse(block))
    place(&op);
  Operation *terminator = &block.back();
  for (size_t number : llvm::reverse(llvm::seq(groups.size()))) {
    Group &group = groups[number];
    for (Operation *op : llvm::reverse(group.prelude))
      op->moveBefore(terminator);
    if (!group.opaque)
      emitStage(group, number);
    else if (group.opaque != terminator)
      group.opaque->moveBefore(terminator);
  }
}

/// Lists, last first, the ops of one kind, so that they can be rewritten.
static SmallVector<Operation *>
collect(func::FuncOp function, function_ref<bool(Operation *)> wanted) {
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (wanted(op))
      ops.push_back(op);
  });
  return ops;
}

void fuseStages(func::FuncOp function) {
  decompose(function);
  eraseDeadOps(function);
  for (Operation *product : collect(function, llvm::IsaPred<MatmulOp>))
    lowerProduct(cast<MatmulOp>(product));
  for (Operation *iota : collect(function, llvm::IsaPred<IotaOp>))
    lowerIota(cast<IotaOp>(iota));
  eraseDeadOps(function);
  for (Operation *op : collect(function, isElementwise)) {
    distributeOverSlices(op);
    duplicateExpansion(op);
    if (op->use_empty())
      op->erase();
  }

  SmallVector<Block *> blocks;
  function.walk([&](Block *block) {
    if (!isa<StageOp>(block->getParentOp()))
      blocks.push_back(block);
  });
  for (Block *block : blocks)
    BlockFuser(*block).run();
  eraseDeadOps(function);
}

namespace {

struct FusePass : impl::FusePassBase<FusePass> {
  void runOnOperation() override { fuseStages(getOperation()); }
};

} // namespace
} // namespace mlir::hop
