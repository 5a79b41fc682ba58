//===- KernelOps.cpp - Syntax and verifiers of the lowered ops ------------===//

#include "dialects/hop/KernelOps.h"
#include "mlir/IR/DialectImplementation.h"

namespace mlir::hop {

static ParseResult parseReduceKinds(OpAsmParser &parser, ArrayAttr &kinds) {
  SmallVector<Attribute> parsed;
  auto parseOne = [&]() -> ParseResult {
    FailureOr<ReduceKind> kind = FieldParser<ReduceKind>::parse(parser);
    if (failed(kind))
      return failure();
    parsed.push_back(ReduceKindAttr::get(parser.getContext(), *kind));
    return success();
  };
  if (parser.parseCommaSeparatedList(parseOne))
    return failure();
  kinds = parser.getBuilder().getArrayAttr(parsed);
  return success();
}

static void printReduceKinds(OpAsmPrinter &printer, Operation *,
                             ArrayAttr kinds) {
  llvm::interleaveComma(kinds, printer, [&](Attribute kind) {
    printer << stringifyEnum(cast<ReduceKindAttr>(kind).getValue());
  });
}

} // namespace mlir::hop

#define GET_OP_CLASSES
#include "dialects/hop/KernelOps.cpp.inc"

namespace mlir::hop {

void HopDialect::registerKernelOps() {
  addOperations<
#define GET_OP_LIST
#include "dialects/hop/KernelOps.cpp.inc"
      >();
}

void StageOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  size_t numRead = getReads().size();
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    if (operand.getOperandNumber() < numRead)
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
    else
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
  }
}

static LogicalResult verifyIterationSpace(StageOp stage) {
  ArrayRef<int64_t> shape = stage.getShape(), reduced = stage.getReduced();
  if (failed(verifyListOfOperandsOrIntegers(stage, "extent", shape.size(),
                                            shape, stage.getExtents())))
    return failure();
  if (llvm::any_of(shape, [](int64_t extent) {
        return extent < 0 && ShapedType::isStatic(extent);
      }))
    return stage.emitOpError("has a negative extent");
  int64_t previous = -1;
  for (int64_t dim : reduced) {
    if (dim <= previous || dim >= std::ssize(shape))
      return stage.emitOpError()
             << "expects increasing dims in [0, " << shape.size()
             << "), but got [" << reduced << "]";
    previous = dim;
  }
  if (!reduced.empty() && stage.getInits().empty())
    return stage.emitOpError("has reduced dims, but no reduction");
  return success();
}

LogicalResult StageOp::verifyRegions() {
  if (failed(verifyIterationSpace(*this)))
    return failure();
  if (getBody()->empty() || !isa<YieldOp>(getBody()->back()))
    return emitOpError("expects its body to end in hop.yield");
  ValueRange outputs =
      getOuts().empty() ? ValueRange(getResults()) : ValueRange(getOuts());
  size_t numKinds = getKindsAttr() ? getKindsAttr().size() : 0;
  if (getBody()->getNumArguments() != getInputs().size() ||
      getYielded().size() != getNumResults() + getOuts().size() ||
      getYielded().size() != outputs.size() || getInits().size() != numKinds ||
      numKinds > outputs.size())
    return emitOpError("expects an argument for each input, a yielded value "
                       "for each output, and an init for each reduction");

  SmallVector<int64_t> kept;
  for (auto [dim, extent] : llvm::enumerate(getShape())) {
    if (!isReduced(static_cast<int64_t>(dim)))
      kept.push_back(extent);
  }
  auto expect = [&](ValueRange values, ArrayRef<int64_t> shape,
                    ValueRange scalars) -> LogicalResult {
    for (auto [value, scalar] : llvm::zip(values, scalars)) {
      if (shapeOf(value) != shape || elementTypeOf(value) != scalar.getType())
        return emitOpError() << "has " << value.getType()
                             << ", which does not match its shape and body";
    }
    return success();
  };
  ValueRange terms = getYielded().take_back(numKinds);
  return success(
      succeeded(expect(getInputs(), getShape(), getBody()->getArguments())) &&
      succeeded(
          expect(outputs.drop_back(numKinds), getShape(), getYielded())) &&
      succeeded(expect(outputs.take_back(numKinds), kept, terms)) &&
      succeeded(expect(getInits(), kept, terms)));
}

LogicalResult PositionOp::verify() {
  size_t rank = getParentOp().getShape().size();
  if (getDim() >= rank)
    return emitOpError() << "expects a dim in [0, " << rank << "), but got "
                         << getDimAttr().getInt();
  return success();
}

LogicalResult ParallelOp::verifyRegions() {
  if (getBody()->getNumArguments() != 1 || !getInstance().getType().isIndex() ||
      getBody()->empty() || !isa<YieldOp>(getBody()->back()) ||
      getPieces().size() != getNumResults() ||
      getDims().size() != getNumResults())
    return emitOpError("expects a body that takes an index, and a yielded "
                       "piece and a dim for each result");
  auto count = static_cast<int64_t>(getCount());
  for (auto [piece, dim, whole] :
       llvm::zip(getPieces(), getDims(), getResults())) {
    SmallVector<int64_t> shape(shapeOf(whole));
    bool divides = dim >= 0 && dim < rankOf(whole) && shape[dim] >= 0 &&
                   shape[dim] % count == 0;
    if (divides)
      shape[dim] /= count;
    if (!divides || piece.getType() != shapedType(whole).clone(shape))
      return emitOpError() << "cannot join " << count << " of "
                           << piece.getType() << " along dimension " << dim
                           << " into " << whole.getType();
  }
  return success();
}

LogicalResult ConstantBufferOp::verify() {
  ShapedType type = getValue().getShapedType();
  if (!isa<DenseElementsAttr>(getValue()) ||
      type.getShape() != getType().getShape() ||
      type.getElementType() != getType().getElementType() ||
      !getType().getLayout().isIdentity())
    return emitOpError() << "expects a dense buffer like " << type
                         << ", but got " << getType();
  return success();
}

LogicalResult ResultOp::verify() {
  if (getExtents().size() != getType().getNumDynamicDims())
    return emitOpError() << "expects an extent for each '?' of " << getType()
                         << ", but got " << getExtents().size();
  return success();
}

} // namespace mlir::hop
