//===- Graph.cpp - Which nodes read which ---------------------------------===//

#include "lib/import/onnx/Graph.h"
#include "api/Messages.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <queue>

namespace hop::onnx {

std::string quote(std::string_view name) {
  constexpr size_t kLongestName = 200;
  std::string shown(name.substr(0, kLongestName));
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  if (!llvm::json::isUTF8(shown))
    shown = llvm::json::fixUTF8(shown);
  return "'" + shown + (name.size() > kLongestName ? "...'" : "'");
}

std::string nameOwnValue(const NodeDef &node, const std::string &what) {
  return what + " of " + llvm::join(node.outputs, ", ");
}

std::vector<const Graph *> getSubgraphs(const NodeDef &node) {
  std::vector<const Graph *> subgraphs;
  for (const Attribute &attribute : node.attributes) {
    if (const auto *subgraph = std::get_if<GraphPtr>(&attribute.value))
      subgraphs.push_back(subgraph->get());
  }
  return subgraphs;
}

static auto namesRead(const NodeDef &node) {
  return llvm::concat<const std::string>(node.inputs, node.captures);
}

/// Stands for the node of an input or an initializer.
static constexpr size_t kNoNode = SIZE_MAX;

/// The position of the node that gives each value.
static llvm::StringMap<size_t> findProducers(const Graph &graph) {
  llvm::StringMap<size_t> producers;
  for (const Input &input : graph.inputs) {
    if (!producers.try_emplace(input.name, kNoNode).second)
      throw Error("two inputs have the name " + quote(input.name));
  }
  for (const auto &initializer : graph.initializers)
    producers[initializer.first] = kNoNode;
  for (auto [position, node] : llvm::enumerate(graph.nodes)) {
    for (const std::string &name : node.outputs) {
      if (!name.empty() && !producers.try_emplace(name, position).second)
        throw Error(text(node.label, " gives ", quote(name),
                         ", which has a value already"));
    }
  }
  return producers;
}

/// Keeps the order of nodes that are sorted already.
static void sortNodes(Graph &graph, const llvm::StringMap<size_t> &producers) {
  size_t count = graph.nodes.size();
  std::vector<size_t> awaited(count);
  std::vector<llvm::SmallVector<size_t, 2>> readers(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (auto [position, node] : llvm::enumerate(graph.nodes)) {
    for (const std::string &name : namesRead(node)) {
      auto producer = producers.find(name);
      if (producer == producers.end() || producer->second == kNoNode)
        continue;
      readers[producer->second].push_back(position);
      ++awaited[position];
    }
    if (awaited[position] == 0)
      ready.push(position);
  }

  std::vector<NodeDef> sorted;
  while (!ready.empty()) {
    size_t position = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[position]));
    for (size_t reader : readers[position]) {
      if (--awaited[reader] == 0)
        ready.push(reader);
    }
  }
  for (auto [node, missing] : llvm::zip(graph.nodes, awaited)) {
    if (missing != 0)
      throw Error("the graph has a cycle, on which " + node.label + " depends");
  }
  graph.nodes = std::move(sorted);
}

void link(Graph &graph) {
  graph.captures.clear();
  for (NodeDef &node : graph.nodes) {
    node.captures.clear();
    for (const Graph *subgraph : getSubgraphs(node))
      llvm::append_range(node.captures, subgraph->captures);
  }
  llvm::StringMap<size_t> producers = findProducers(graph);
  sortNodes(graph, producers);
  auto capture = [&](const std::string &name) {
    if (producers.try_emplace(name, kNoNode).second)
      graph.captures.push_back(name);
  };
  for (const NodeDef &node : graph.nodes) {
    for (const std::string &name : namesRead(node)) {
      if (!name.empty())
        capture(name);
    }
  }
  for (const std::string &name : graph.outputs) {
    if (name.empty())
      throw Error("an output of a graph has no name");
    capture(name);
  }
}

llvm::StringSet<> findNeeded(const Graph &graph,
                             llvm::ArrayRef<std::string> wanted) {
  llvm::StringSet<> needed;
  needed.insert_range(wanted);
  for (const NodeDef &node : llvm::reverse(graph.nodes)) {
    if (llvm::none_of(node.outputs,
                      [&](const auto &name) { return needed.contains(name); }))
      continue;
    for (const std::string &name : namesRead(node)) {
      if (!name.empty())
        needed.insert(name);
    }
  }
  return needed;
}

} // namespace hop::onnx
