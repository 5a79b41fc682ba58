//===- Extents.cpp - Where a '?' comes from -------------------------------===//

#include "dialects/hop/Extents.h"
#include "dialects/hop/KernelOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::hop {

static ExtentSource stepFromArgument(BlockArgument argument, int64_t dim) {
  unsigned number = argument.getArgNumber();
  Operation *owner = argument.getOwner()->getParentOp();
  if (auto scan = dyn_cast_if_present<ScanOp>(owner))
    return DimRef{scan.getOperand(number),
                  number < scan.getNumCarries() ? dim : dim + 1};
  if (auto loop = dyn_cast_if_present<WhileLoopOp>(owner))
    return DimRef{loop.getInits()[number], dim};
  if (auto custom = dyn_cast_if_present<CustomVjpOp>(owner);
      custom && argument.getOwner() == custom.getForwardBlock())
    return DimRef{custom.getInputs()[number], dim};
  if (auto custom = dyn_cast_if_present<CustomJvpOp>(owner))
    return DimRef{custom.getRuleOperands(custom.getInputs())[number], dim};
  return DimRef{argument, dim};
}

static ExtentSource stepFromScan(ScanOp scan, unsigned number, int64_t dim) {
  if (number < scan.getNumCarries())
    return DimRef{scan.getInits()[number], dim};
  if (dim > 0)
    return DimRef{scan.getYield().getOperand(number), dim - 1};
  if (scan.getXs().empty())
    return scan.getDynamicLength();
  return DimRef{scan.getXs().front(), 0};
}

static ExtentSource stepFromStage(StageOp stage, unsigned number, int64_t dim) {
  unsigned numElementwise = stage.getNumElementwiseOutputs();
  if (number >= numElementwise)
    return DimRef{stage.getInits().front(), dim};
  return stage.getExtents()[llvm::count_if(stage.getShape().take_front(dim),
                                           ShapedType::isDynamic)];
}

static ExtentSource stepFromJoin(ParallelOp op, unsigned number, int64_t dim) {
  if (dim != op.getDims()[number])
    return DimRef{op.getPieces()[number], dim};
  return op.getExtents()[llvm::count_if(llvm::seq(number), [&](unsigned i) {
    return shapedType(op.getResult(i)).isDynamicDim(op.getDims()[i]);
  })];
}

/// Goes back by one op, or stays where it is.
static ExtentSource step(DimRef dimension) {
  auto [value, dim] = dimension;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return stepFromArgument(argument, dim);
  unsigned number = cast<OpResult>(value).getResultNumber();
  return llvm::TypeSwitch<Operation *, ExtentSource>(value.getDefiningOp())
      .Case([&](ScanOp scan) { return stepFromScan(scan, number, dim); })
      .Case([&](StageOp stage) { return stepFromStage(stage, number, dim); })
      .Case([&](WhileLoopOp loop) {
        return DimRef{loop.getInits()[number], dim};
      })
      .Case([&](ParallelOp op) { return stepFromJoin(op, number, dim); })
      .Case<CondOp, CustomVjpOp, CustomJvpOp>([&](Operation *op) {
        return DimRef{op->getRegion(0).front().back().getOperand(number), dim};
      })
      .Default([&](Operation *op) -> ExtentSource {
        for (const OpAxis &axis : getOpAxes(op)) {
          if (axis.resultDim != dim)
            continue;
          if (axis.extent)
            return axis.extent;
          if (!axis.operandDims.empty())
            return DimRef{op->getOperand(axis.operandDims.front().first),
                          axis.operandDims.front().second};
        }
        return dimension;
      });
}

ExtentSource traceExtent(DimRef dimension) {
  while (true) {
    ExtentSource source = step(dimension);
    auto *next = std::get_if<DimRef>(&source);
    if (!next || *next == dimension)
      return source;
    dimension = *next;
  }
}

ExtentSource traceLength(ScanOp scan) {
  ExtentSource source = scan.getXs().empty()
                            ? ExtentSource(scan.getDynamicLength())
                            : traceExtent({scan.getXs().front(), 0});
  auto *index = std::get_if<Value>(&source);
  auto dim = index ? index->getDefiningOp<tensor::DimOp>() : nullptr;
  if (dim && dim.getConstantIndex())
    return DimRef{dim.getSource(), *dim.getConstantIndex()};
  return source;
}

bool walkArithmetic(Value index, function_ref<WalkResult(Value)> visit) {
  llvm::SmallSetVector<Value, 8> reached;
  reached.insert(index);
  for (size_t next = 0; next < reached.size(); ++next) {
    WalkResult result = visit(reached[next]);
    if (result.wasInterrupted())
      return false;
    if (!result.wasSkipped())
      reached.insert_range(reached[next].getDefiningOp()->getOperands());
  }
  return true;
}

namespace {

/// Makes extents available where the builder is. An extent may have been
/// computed in a region of some op that ran earlier; its arithmetic is then
/// repeated.
class ExtentMaterializer {
public:
  ExtentMaterializer(OpBuilder &builder, Location loc)
      : builder(builder), loc(loc) {}

  /// Gives null if the extent depends on something that is out of reach.
  Value materialize(DimRef dimension) {
    int64_t extent = shapeOf(dimension.value)[dimension.dim];
    if (ShapedType::isStatic(extent))
      return arith::ConstantIndexOp::create(builder, loc, extent);
    ExtentSource source = traceExtent(dimension);
    if (auto *index = std::get_if<Value>(&source))
      return materialize(*index);
    auto [value, dim] = std::get<DimRef>(source);
    if (isHidden(value))
      return nullptr;
    return tensor::DimOp::create(builder, loc, value, dim);
  }

private:
  /// Whether `value` is in a region that does not enclose the builder.
  bool isHidden(Value value) {
    Block *block = builder.getInsertionBlock();
    while (block != value.getParentBlock()) {
      Operation *owner = block ? block->getParentOp() : nullptr;
      if (!owner)
        return true;
      block = owner->getBlock();
    }
    return false;
  }

  Value materialize(Value index) {
    if (!isHidden(index))
      return index;
    if (Value copy = copies.lookupOrNull(index))
      return copy;
    Operation *op = index.getDefiningOp();
    if (auto dim = dyn_cast_if_present<tensor::DimOp>(op)) {
      std::optional<int64_t> number = dim.getConstantIndex();
      if (!number || *number < 0 || *number >= rankOf(dim.getSource()))
        return nullptr;
      return materialize({dim.getSource(), *number});
    }
    if (!op || op->getNumRegions() != 0 ||
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))
      return nullptr;
    for (Value operand : op->getOperands()) {
      Value available = materialize(operand);
      if (!available)
        return nullptr;
      copies.map(operand, available);
    }
    builder.clone(*op, copies);
    return copies.lookup(index);
  }

  OpBuilder &builder;
  Location loc;
  IRMapping copies;
};

} // namespace

OpFoldResult materializeExtent(OpBuilder &builder, Location loc,
                               DimRef dimension) {
  auto [value, dim] = dimension;
  if (!shapedType(value).isDynamicDim(dim))
    return builder.getIndexAttr(shapeOf(value)[dim]);
  if (Value extent = ExtentMaterializer(builder, loc).materialize(dimension))
    return extent;
  return tensor::DimOp::create(builder, loc, value, dim).getResult();
}

LogicalResult resolveDimOp(tensor::DimOp op, PatternRewriter &rewriter) {
  std::optional<int64_t> dim = op.getConstantIndex();
  if (!dim || *dim < 0 || *dim >= rankOf(op.getSource()))
    return failure();
  DimRef dimension{op.getSource(), *dim};
  if (!shapedType(op.getSource()).isDynamicDim(*dim) ||
      traceExtent(dimension) == ExtentSource(dimension))
    return failure();
  Value extent =
      ExtentMaterializer(rewriter, op.getLoc()).materialize(dimension);
  if (!extent)
    return failure();
  rewriter.replaceOp(op, extent);
  return success();
}

} // namespace mlir::hop
