//===- Node.cpp - What the rule of an ONNX op sees ------------------------===//

#include "lib/import/onnx/Node.h"
#include "hop/extent.h"
#include "hop/ops.h"
#include "lib/import/onnx/Scope.h"
#include "lib/import/onnx/ShapeArithmetic.h"

namespace hop::onnx {

const std::string &Node::op() const { return definition.op; }

int64_t Node::opset() const { return definition.opset; }

size_t Node::numOutputs() const { return definition.outputs.size(); }

bool Node::hasInput(size_t position) const {
  return position < operands.size() && operands[position].impl();
}

bool Node::hasOutput(size_t position) const {
  return position < numOutputs() && !definition.outputs[position].empty();
}

Tensor Node::input(size_t position) const {
  if (!hasInput(position))
    fail("input ", position, " is missing");
  return operands[position];
}

Tensors Node::inputs() const {
  for (size_t position : llvm::seq(numInputs()))
    input(position);
  return operands;
}

Array Node::array(size_t position) const {
  Tensor tensor = input(position);
  const std::string &name = definition.inputs[position];
  return scope.require(*this, tensor, name,
                       text("the value of its input ", quote(name),
                            " must be known before the model runs"));
}

template <typename T>
static std::vector<T> toList(const Array &array) {
  Array converted = array.astype(dtypeOf<T>);
  std::span<const T> values = converted.values<T>();
  return {values.begin(), values.end()};
}

std::vector<int64_t> Node::integers(size_t position) const {
  return toList<int64_t>(array(position));
}

std::vector<double> Node::floats(size_t position) const {
  return toList<double>(array(position));
}

Tensors Node::scalars(size_t position) const {
  Type type = input(position).type();
  if (!llvm::is_contained(type.shape, dynamic) &&
      !mayHoldShape({DType::I64, type.shape}))
    fail("input ", position, " is a ", type,
         ", which is too large to describe a shape");
  if (std::optional<Tensors> known = knownScalars(input(position)))
    return *known;
  Tensors scalars;
  for (int64_t number : integers(position))
    scalars.push_back(constant(Array::scalar(number)));
  return scalars;
}

Extents Node::extents(size_t position) const {
  Extents extents;
  for (const Tensor &scalar : scalars(position)) {
    std::optional<int64_t> size = knownInteger(scalar);
    if (size == dynamic)
      fail("input ", position, " holds the extent ", *size);
    extents.push_back(size ? Extent(*size) : asExtent(scalar));
  }
  return extents;
}

int64_t Node::measure(const Tensor &count, const std::string &name) const {
  return scope
      .require(*this, count, nameOwnValue(definition, name),
               text("its ", name, " must be known before the model runs"),
               /*mayFixInputs=*/false)
      .item<int64_t>();
}

std::vector<Counter> Node::counters() const { return scope.findCounters(); }

const Attribute *Node::findAttribute(std::string_view name) const {
  for (const Attribute &attribute : definition.attributes) {
    if (attribute.name == name)
      return attribute.reference.empty()
                 ? &attribute
                 : scope.findParameter(attribute.reference);
  }
  return nullptr;
}

bool Node::hasAttribute(std::string_view name) const {
  return findAttribute(name) != nullptr;
}

/// `kind` describes a T.
template <typename T>
static T getAttribute(const Node &node, std::string_view name,
                      std::string_view kind, std::optional<T> fallback) {
  const Attribute *attribute = node.findAttribute(name);
  if (!attribute && !fallback)
    node.fail("the attribute ", name, " is missing");
  if (!attribute)
    return std::move(*fallback);
  if (!std::holds_alternative<T>(attribute->value))
    node.fail("the attribute ", name, " must be ", kind);
  return std::get<T>(attribute->value);
}

int64_t Node::getInt(std::string_view name,
                     std::optional<int64_t> fallback) const {
  return getAttribute(*this, name, "an integer", fallback);
}

double Node::getFloat(std::string_view name,
                      std::optional<double> fallback) const {
  return getAttribute(*this, name, "a float", fallback);
}

std::string Node::getString(std::string_view name,
                            std::optional<std::string> fallback) const {
  return getAttribute(*this, name, "a string", std::move(fallback));
}

Array Node::getTensor(std::string_view name) const {
  return getAttribute<Array>(*this, name, "a tensor", std::nullopt);
}

std::vector<int64_t> Node::getInts(std::string_view name,
                                   std::vector<int64_t> fallback) const {
  return getAttribute(*this, name, "a list of integers",
                      std::optional(std::move(fallback)));
}

std::vector<double> Node::getFloats(std::string_view name,
                                    std::vector<double> fallback) const {
  return getAttribute(*this, name, "a list of floats",
                      std::optional(std::move(fallback)));
}

Names Node::getStrings(std::string_view name, Names fallback) const {
  return getAttribute(*this, name, "a list of strings",
                      std::optional(std::move(fallback)));
}

} // namespace hop::onnx
