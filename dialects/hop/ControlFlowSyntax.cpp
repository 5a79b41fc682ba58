//===- ControlFlowSyntax.cpp - Parsing and printing of loops and branches -===//

#include "dialects/hop/HopOps.h"

namespace mlir::hop {
namespace {

/// The contents of `carry(%c = %init, ...)` or `over(%x = %xs, ...)`.
struct Bindings {
  SmallVector<OpAsmParser::Argument> names;
  SmallVector<OpAsmParser::UnresolvedOperand> values;

  ParseResult parseOptional(OpAsmParser &parser, StringRef keyword) {
    if (failed(parser.parseOptionalKeyword(keyword)))
      return success();
    return parser.parseAssignmentList(names, values);
  }
};

} // namespace

static void printBindings(OpAsmPrinter &printer, StringRef keyword,
                          ValueRange names, ValueRange values) {
  if (values.empty())
    return;
  printer << ' ' << keyword << '(';
  llvm::interleaveComma(llvm::zip(names, values), printer, [&](auto binding) {
    printer << std::get<0>(binding) << " = " << std::get<1>(binding);
  });
  printer << ')';
}

/// Parses `: (operand types) -> result types` and resolves the bound values.
static ParseResult parseSignature(OpAsmParser &parser, OperationState &state,
                                  Bindings &bindings) {
  FunctionType type;
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseColonType(type))
    return failure();
  if (type.getNumInputs() != bindings.values.size())
    return parser.emitError(loc)
           << "expected " << bindings.values.size()
           << " operand types, one for each carry and input, but got "
           << type.getNumInputs();
  for (auto [name, input] : llvm::zip(bindings.names, type.getInputs()))
    name.type = input;
  state.addTypes(type.getResults());
  return failure(parser.resolveOperands(bindings.values, type.getInputs(), loc,
                                        state.operands) ||
                 parser.parseOptionalAttrDictWithKeyword(state.attributes));
}

//===----------------------------------------------------------------------===//
// ScanOp
//===----------------------------------------------------------------------===//

ParseResult ScanOp::parse(OpAsmParser &parser, OperationState &result) {
  Builder &builder = parser.getBuilder();
  auto &properties = result.getOrAddProperties<Properties>();
  if (succeeded(parser.parseOptionalKeyword("reverse")))
    properties.reverse = builder.getUnitAttr();

  Bindings bindings;
  if (bindings.parseOptional(parser, "carry"))
    return failure();
  auto numCarries = static_cast<int32_t>(bindings.values.size());
  if (bindings.parseOptional(parser, "over"))
    return failure();
  auto numInputs = static_cast<int32_t>(bindings.values.size()) - numCarries;

  SmallVector<OpAsmParser::UnresolvedOperand, 1> dynamicLength;
  if (succeeded(parser.parseOptionalKeyword("length"))) {
    int64_t length = 0;
    if (parser.parseLParen())
      return failure();
    OptionalParseResult literal = parser.parseOptionalInteger(length);
    if (literal.has_value())
      properties.static_length = builder.getI64IntegerAttr(length);
    if ((literal.has_value()
             ? *literal
             : parser.parseOperand(dynamicLength.emplace_back())) ||
        parser.parseRParen())
      return failure();
  }

  if (succeeded(parser.parseOptionalKeyword("checkpoint"))) {
    int64_t every = kAutoCheckpoint;
    if (parser.parseLParen())
      return failure();
    SMLoc loc = parser.getCurrentLocation();
    if (failed(parser.parseOptionalKeyword("auto"))) {
      if (parser.parseInteger(every))
        return failure();
      if (every < 1)
        return parser.emitError(loc)
               << "expected 'auto' or at least 1 step between checkpoints, "
                  "but got "
               << every;
    }
    if (parser.parseRParen())
      return failure();
    properties.checkpoint = builder.getI64IntegerAttr(every);
  }

  SMLoc typesLoc = parser.getCurrentLocation();
  if (parseSignature(parser, result, bindings) ||
      parser.resolveOperands(dynamicLength, builder.getIndexType(),
                             result.operands))
    return failure();
  properties.operandSegmentSizes = {numCarries, numInputs,
                                    static_cast<int32_t>(dynamicLength.size())};

  for (OpAsmParser::Argument &slice :
       llvm::drop_begin(bindings.names, numCarries)) {
    auto stack = dyn_cast<RankedTensorType>(slice.type);
    if (!stack || stack.getRank() == 0)
      return parser.emitError(typesLoc)
             << "expected a tensor of rank 1 or more to scan over, but got "
             << slice.type;
    slice.type = stack.clone(stack.getShape().drop_front());
  }
  return parser.parseRegion(*result.addRegion(), bindings.names);
}

void ScanOp::print(OpAsmPrinter &printer) {
  if (getReverse())
    printer << " reverse";
  printBindings(printer, "carry", getCarries(), getInits());
  printBindings(printer, "over", getSlices(), getXs());
  if (getDynamicLength())
    printer << " length(" << getDynamicLength() << ')';
  if (getStaticLength())
    printer << " length(" << *getStaticLength() << ')';
  if (getCheckpoint() == kAutoCheckpoint)
    printer << " checkpoint(auto)";
  else if (getCheckpoint())
    printer << " checkpoint(" << *getCheckpoint() << ')';
  printer << " : ";
  printer.printFunctionalType(
      getOperands().drop_back(getDynamicLength() ? 1 : 0).getTypes(),
      getResultTypes());
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getDiscardableAttrDictionary().getValue());
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

//===----------------------------------------------------------------------===//
// CondOp
//===----------------------------------------------------------------------===//

ParseResult CondOp::parse(OpAsmParser &parser, OperationState &result) {
  OpAsmParser::UnresolvedOperand predicate;
  Type type = RankedTensorType::get({}, parser.getBuilder().getI1Type());
  return failure(
      parser.parseOperand(predicate) ||
      (succeeded(parser.parseOptionalColon()) && parser.parseType(type)) ||
      parser.resolveOperand(predicate, type, result.operands) ||
      parser.parseOptionalArrowTypeList(result.types) ||
      parser.parseOptionalAttrDictWithKeyword(result.attributes) ||
      parser.parseRegion(*result.addRegion()) || parser.parseKeyword("else") ||
      parser.parseRegion(*result.addRegion()));
}

void CondOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getPredicate();
  if (!isa<TensorType>(getPredicate().getType()))
    printer << " : " << getPredicate().getType();
  printer.printOptionalArrowTypeList(getResultTypes());
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs());
  printer << ' ';
  printer.printRegion(getThenRegion());
  printer << " else ";
  printer.printRegion(getElseRegion());
}

//===----------------------------------------------------------------------===//
// WhileLoopOp
//===----------------------------------------------------------------------===//

ParseResult WhileLoopOp::parse(OpAsmParser &parser, OperationState &result) {
  Builder &builder = parser.getBuilder();
  auto &properties = result.getOrAddProperties<Properties>();
  if (succeeded(parser.parseOptionalKeyword("counted")))
    properties.counted = builder.getUnitAttr();

  Bindings carries;
  if (carries.parseOptional(parser, "carry"))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("max_trips"))) {
    int64_t limit = 0;
    if (parser.parseLParen() || parser.parseInteger(limit) ||
        parser.parseRParen())
      return failure();
    properties.max_trips = builder.getI64IntegerAttr(limit);
  }
  return failure(parseSignature(parser, result, carries) ||
                 parser.parseRegion(*result.addRegion(), carries.names) ||
                 parser.parseKeyword("do") ||
                 parser.parseRegion(*result.addRegion(), carries.names));
}

void WhileLoopOp::print(OpAsmPrinter &printer) {
  if (getCounted())
    printer << " counted";
  // Sibling regions number their arguments alike, so one list names both.
  printBindings(printer, "carry", getConditionBlock()->getArguments(),
                getInits());
  if (getMaxTrips())
    printer << " max_trips(" << *getMaxTrips() << ')';
  printer << " : ";
  printer.printFunctionalType(getOperation());
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getDiscardableAttrDictionary().getValue());
  printer << ' ';
  printer.printRegion(getConditionRegion(), /*printEntryBlockArgs=*/false);
  printer << " do ";
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

} // namespace mlir::hop
