//===- Node.cpp - A StableHLO op, as its rule sees it ---------------------===//

#include "lib/import/stablehlo/Node.h"
#include "lib/import/Support.h"
#include "lib/import/stablehlo/Importer.h"

namespace hop::stablehlo {

using llvm::StringRef;
using mlir::Attribute;
using mlir::dyn_cast_if_present;

const Tensor &Node::operand(size_t position) const {
  if (position >= operands.size())
    fail("expected at least ", counted(position + 1, "operand"), ", but got ",
         operands.size());
  return operands[position];
}

const Type &Node::resultType(size_t position) const {
  if (position >= resultTypes.size())
    fail("expected at least ", counted(position + 1, "result"), ", but got ",
         resultTypes.size());
  return resultTypes[position];
}

void Node::expectOperands(size_t count) const {
  if (operands.size() != count)
    fail("expected ", counted(count, "operand"), ", but got ", operands.size());
}

Tensor makeToken() { return zeros({0}, DType::Bool); }

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

static Attribute findEntry(Attribute dictionary, StringRef name) {
  auto entries = dyn_cast_if_present<mlir::DictionaryAttr>(dictionary);
  return entries ? entries.get(name) : Attribute();
}

static Attribute findOwnAttribute(mlir::Operation *op, StringRef name) {
  Attribute property = findEntry(op->getPropertiesAsAttribute(), name);
  return property ? property : op->getDiscardableAttr(name);
}

Attribute findAttribute(mlir::Operation *op, StringRef name) {
  if (Attribute own = findOwnAttribute(op, name))
    return own;
  for (StringRef holder : {"backend_config", "mhlo.backend_config",
                           "composite_attributes", "mhlo.attributes"}) {
    if (Attribute entry = findEntry(findOwnAttribute(op, holder), name))
      return entry;
  }
  return {};
}

Attribute Node::attribute(StringRef name) const {
  return findAttribute(op, name);
}

[[noreturn]] static void refuse(const Node &node, StringRef name,
                                const llvm::Twine &expected) {
  if (!node.attribute(name))
    fail("the attribute '", name.str(), "' is missing");
  fail("expected the attribute '", name.str(), "' to be ", expected.str());
}

static std::optional<int64_t> toInteger(Attribute attribute) {
  auto number = dyn_cast_if_present<mlir::IntegerAttr>(attribute);
  if (!number)
    return std::nullopt;
  if (number.getType().isUnsignedInteger() || number.getType().isInteger(1))
    return number.getValue().tryZExtValue();
  return number.getValue().trySExtValue();
}

int64_t Node::integer(StringRef name, std::optional<int64_t> fallback) const {
  std::optional<int64_t> number =
      attribute(name) ? toInteger(attribute(name)) : fallback;
  if (!number)
    refuse(*this, name, "an integer");
  return *number;
}

bool Node::flag(StringRef name, bool fallback) const {
  return mlir::isa_and_present<mlir::UnitAttr>(attribute(name)) ||
         integer(name, fallback) != 0;
}

double Node::number(StringRef name) const {
  auto number = dyn_cast_if_present<mlir::FloatAttr>(attribute(name));
  if (!number)
    refuse(*this, name, "a float");
  return number.getValueAsDouble();
}

StringRef Node::string(StringRef name) const {
  auto string = dyn_cast_if_present<mlir::StringAttr>(attribute(name));
  if (!string)
    refuse(*this, name, "a string");
  return string;
}

static std::optional<Integers> toIntegers(Attribute attribute) {
  // A splat may claim any length.
  constexpr int64_t kLongest = 4096;
  if (auto list = dyn_cast_if_present<mlir::DenseI64ArrayAttr>(attribute))
    return list.asArrayRef().vec();
  if (auto list = dyn_cast_if_present<mlir::DenseI32ArrayAttr>(attribute))
    return Integers(list.asArrayRef().begin(), list.asArrayRef().end());
  if (auto list = dyn_cast_if_present<mlir::DenseBoolArrayAttr>(attribute))
    return Integers(list.asArrayRef().begin(), list.asArrayRef().end());

  llvm::SmallVector<Attribute> entries;
  auto dense = dyn_cast_if_present<mlir::DenseIntElementsAttr>(attribute);
  if (auto list = dyn_cast_if_present<mlir::ArrayAttr>(attribute))
    llvm::append_range(entries, list);
  else if (dense && uint64_t(dense.size()) <= kLongest)
    llvm::append_range(entries, dense.getValues<Attribute>());
  else
    return std::nullopt;
  Integers numbers;
  for (Attribute entry : entries) {
    std::optional<int64_t> number = toInteger(entry);
    if (!number)
      return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

Integers Node::integers(StringRef name,
                        std::optional<Integers> fallback) const {
  std::optional<Integers> numbers =
      attribute(name) ? toIntegers(attribute(name)) : std::move(fallback);
  // So no sum of a few overflows.
  auto isHuge = [](int64_t number) {
    return number < -mlir::hop::kMaxElements ||
           number > mlir::hop::kMaxElements;
  };
  if (!numbers || llvm::any_of(*numbers, isHuge))
    refuse(*this, name, "a list of integers of at most 2^44");
  return *numbers;
}

/// MLIR keeps the text of an attribute whose dialect it does not know.
static StringRef getOpaqueText(Attribute attribute) {
  auto opaque = dyn_cast_if_present<mlir::OpaqueAttr>(attribute);
  return opaque ? opaque.getAttrData().trim() : "";
}

StringRef Node::keyword(StringRef name,
                        std::optional<StringRef> fallback) const {
  if (fallback && !attribute(name))
    return *fallback;
  StringRef word = getOpaqueText(attribute(name)).split(' ').second.trim();
  if (word.empty())
    refuse(*this, name, "of the form #stablehlo<kind VALUE>");
  return word;
}

StringRef Node::contents(StringRef name, StringRef kind) const {
  StringRef text = getOpaqueText(attribute(name));
  if (!text.consume_front(kind) || !text.consume_front("<") ||
      !text.consume_back(">"))
    refuse(*this, name, "#stablehlo." + kind + "<...>");
  return text;
}

static bool consume(StringRef &text, StringRef token) {
  text = text.ltrim();
  return text.consume_front(token);
}

/// Reads `2` or `[0, 1]`.
static bool consumeList(StringRef &text, Integers &list) {
  bool hasBrackets = consume(text, "[");
  if (hasBrackets && consume(text, "]"))
    return true;
  do {
    text = text.ltrim();
    if (text.consumeInteger(10, list.emplace_back()))
      return false;
  } while (hasBrackets && consume(text, ","));
  return !hasBrackets || consume(text, "]");
}

std::vector<Integers> Node::lists(StringRef name, StringRef kind,
                                  llvm::ArrayRef<StringRef> fields) const {
  std::vector<Integers> found(fields.size());
  for (StringRef text = contents(name, kind); !text.trim().empty();) {
    auto [field, rest] = text.split('=');
    size_t position = llvm::find(fields, field.trim()) - fields.begin();
    if (position == fields.size() || !found[position].empty() ||
        !consumeList(rest, found[position]) ||
        !(consume(rest, ",") || rest.empty()))
      refuse(*this, name,
             "lists of integers with the names " + llvm::join(fields, ", "));
    text = rest;
  }
  return found;
}

//===----------------------------------------------------------------------===//
// Regions
//===----------------------------------------------------------------------===//

mlir::Region &Node::region(unsigned position) const {
  if (position >= op->getNumRegions())
    fail("expected at least ", counted(position + 1, "region"), ", but got ",
         op->getNumRegions());
  return op->getRegion(position);
}

mlir::Region &Node::callee() const {
  mlir::Region *body = importer.program.findCallee(op);
  if (!body)
    fail("expected the name of a function to call");
  return *body;
}

Tensors Node::apply(mlir::Region &region, const Tensors &arguments,
                    llvm::ArrayRef<mlir::Value> wanted) const {
  return importer.trace(scope, region, arguments, wanted);
}

Tensors Node::applyToElements(mlir::Region &region, const Tensors &arguments,
                              llvm::ArrayRef<mlir::Value> wanted) const {
  return importer.traceOnElements(scope, region, arguments, wanted);
}

} // namespace hop::stablehlo
