//===- Graph.h - A model, once it has been read -----------------*- C++ -*-===//
//
// These stand for ONNX's messages, so that only the reader includes protobuf.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_ONNX_GRAPH_H
#define HOP_LIB_IMPORT_ONNX_GRAPH_H

#include "hop/onnx.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSet.h"

#include <variant>

namespace hop::onnx {

struct Graph;
struct Rule;
using GraphPtr = std::shared_ptr<const Graph>;
using Names = std::vector<std::string>;

struct Attribute {
  std::string name;
  /// In a function, the attribute of the call that gives this one its value.
  std::string reference;
  std::variant<std::monostate, int64_t, double, std::string, Array, GraphPtr,
               std::vector<int64_t>, std::vector<double>, Names>
      value;
};

struct NodeDef {
  std::string op;
  /// How messages name it, such as `node 'conv1'`.
  std::string label;
  int64_t opset = 0;
  /// An empty name leaves one out.
  Names inputs, outputs;
  /// The values around it that its subgraphs read.
  Names captures;
  std::vector<Attribute> attributes;
  /// It has either a rule, or a function of the model to call.
  const Rule *rule = nullptr;
  GraphPtr callee;
};

/// The main graph, a subgraph or a function.
struct Graph {
  std::vector<Input> inputs;
  Names outputs;
  std::map<std::string, Array> initializers;
  /// Each comes after those that it reads.
  std::vector<NodeDef> nodes;
  /// The values of enclosing graphs that it reads.
  Names captures;
  /// For a function, the attributes that a call may leave out.
  std::vector<Attribute> defaults;
};

std::vector<const Graph *> getSubgraphs(const NodeDef &node);

/// Sorts the nodes, and finds their captures and the graph's. Throws Error if
/// there is a cycle, or a name is given two values.
void link(Graph &graph);

/// The names of all the values that `wanted` are computed from, and their own.
llvm::StringSet<> findNeeded(const Graph &graph,
                             llvm::ArrayRef<std::string> wanted);

/// A name for a value that the rule of `node` computes, and calls `what`.
std::string nameOwnValue(const NodeDef &node, const std::string &what);

/// A name of the model's in quotes, cut short and with no control characters.
std::string quote(std::string_view name);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_GRAPH_H
