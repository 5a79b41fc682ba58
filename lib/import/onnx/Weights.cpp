//===- Weights.cpp - The stored tensors that training changes -------------===//

#include "lib/import/onnx/Weights.h"
#include "lib/import/onnx/Rules.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/JSON.h"

namespace hop::onnx {

static bool mayBeWeight(const std::string &name, const Array &values) {
  return isFloat(values.dtype()) && values.rank() != 0 && !name.empty() &&
         llvm::json::isUTF8(name);
}

/// Null unless `node` is a Constant that holds a weight.
static const Array *findHeldWeight(const NodeDef &node) {
  if (!node.rule || node.op != "Constant" || node.outputs.size() != 1 ||
      node.attributes.size() != 1)
    return nullptr;
  const auto *values = std::get_if<Array>(&node.attributes.front().value);
  return values && mayBeWeight(node.outputs.front(), *values) ? values
                                                              : nullptr;
}

namespace {

class Hoister {
public:
  explicit Hoister(Graph &main) : main(main) { countDefinitions(main); }
  void hoistFrom(Graph &graph);

private:
  void countDefinitions(const Graph &graph);
  /// `graph` goes on reading the weight as `name`.
  void hoist(const std::string &name, const Array &values, Graph &graph);

  Graph &main;
  llvm::StringMap<size_t> definitions, lastSuffix;
};

} // namespace

void Hoister::countDefinitions(const Graph &graph) {
  for (const Input &input : graph.inputs)
    ++definitions[input.name];
  for (const auto &initializer : graph.initializers)
    ++definitions[initializer.first];
  for (const NodeDef &node : graph.nodes) {
    for (const std::string &name : node.outputs)
      ++definitions[name];
    for (const Graph *subgraph : getSubgraphs(node))
      countDefinitions(*subgraph);
  }
}

void Hoister::hoist(const std::string &name, const Array &values,
                    Graph &graph) {
  std::string unique = name;
  if (definitions[name] > 1) {
    while (definitions.contains(unique))
      unique = text(name, '#', ++lastSuffix[name]);
    graph.nodes.push_back({.op = "Identity",
                           .label = "the weight " + quote(name),
                           .opset = kNewestOpset,
                           .inputs = {unique},
                           .outputs = {name},
                           .captures = {},
                           .attributes = {},
                           .rule = findRule("Identity"),
                           .callee = nullptr});
  }
  main.initializers[unique] = values;
}

void Hoister::hoistFrom(Graph &graph) {
  for (NodeDef &node : std::exchange(graph.nodes, {})) {
    if (const Array *values = findHeldWeight(node)) {
      hoist(node.outputs.front(), *values, graph);
      continue;
    }
    for (Attribute &attribute : node.attributes) {
      if (auto *subgraph = std::get_if<GraphPtr>(&attribute.value)) {
        Graph copy = **subgraph;
        hoistFrom(copy);
        *subgraph = std::make_shared<const Graph>(std::move(copy));
      }
    }
    graph.nodes.push_back(std::move(node));
  }
  if (&graph != &main) {
    for (auto &[name, values] : std::exchange(graph.initializers, {})) {
      if (mayBeWeight(name, values))
        hoist(name, values, graph);
      else
        graph.initializers[name] = values;
    }
  }
  link(graph);
}

void hoistWeights(Graph &main) { Hoister(main).hoistFrom(main); }

/// Adds the values from whose elements the scales or sizes of a Resize follow.
static void findScales(const Graph &graph, llvm::StringSet<> &scales) {
  auto isScale = [&](const std::string &name) {
    return !name.empty() && scales.contains(name);
  };
  for (const NodeDef &node : llvm::reverse(graph.nodes)) {
    for (const Graph *subgraph : getSubgraphs(node))
      findScales(*subgraph, scales);
    if (node.inputs.empty() || node.op == "Shape" || node.op == "Size")
      continue;
    if (node.op == "Resize" || node.op == "Upsample")
      scales.insert_range(llvm::drop_begin(node.inputs));
    else if (llvm::any_of(node.outputs, isScale))
      scales.insert_range(node.inputs);
  }
}

Names findWeights(const Graph &main) {
  llvm::StringSet<> scales;
  findScales(main, scales);
  Names weights;
  for (const auto &[name, values] : main.initializers) {
    if (mayBeWeight(name, values) && !scales.contains(name))
      weights.push_back(name);
  }
  return weights;
}

} // namespace hop::onnx
