//===- Node.h - What the rule of an ONNX op sees ----------------*- C++ -*-===//
//
// A rule traces its op through the public API, on plain tensors:
//
//   {"LeakyRelu", [](const Node &node) -> Results {
//      Tensor x = node.input(0);
//      return where(x < 0, x * node.getFloat("alpha", 0.01), x);
//    }}
//
// It need not fold anything. What it computes from constants alone becomes a
// constant afterwards (see Fold.h), and any Error that it throws gets the name
// of the node.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_ONNX_NODE_H
#define HOP_LIB_IMPORT_ONNX_NODE_H

#include "api/Messages.h"
#include "hop/array.h"
#include "hop/tensor.h"

namespace hop::onnx {

struct Attribute;
struct NodeDef;
class Scope;

/// The newest version of the default operator set whose changes Hop follows.
inline constexpr int64_t kNewestOpset = 29;

/// The element type that a `TensorProto.DataType` stands for. Throws Error if
/// Hop has none.
DType dtypeFromOnnx(int64_t code);

/// The elements of `tensor`, if they follow from constants and static extents.
std::optional<Array> knownArray(const Tensor &tensor);
/// The same for a tensor of one integer or bool.
std::optional<int64_t> knownInteger(const Tensor &tensor);

/// The number of a loop's trip, an i64 from 0, and how many trips it makes.
using Counter = std::pair<Tensor, Extent>;

/// One node of a graph, with the values of its inputs.
class Node {
public:
  Node(const NodeDef &definition, Tensors operands, const Scope &scope)
      : definition(definition), scope(scope), operands(std::move(operands)) {}

  /// Such as "Conv".
  const std::string &op() const;
  /// The version of the operator set that the model imports.
  int64_t opset() const;

  /// These count those that are left out by an empty name, too.
  size_t numInputs() const { return operands.size(); }
  size_t numOutputs() const;
  bool hasInput(size_t position) const;
  bool hasOutput(size_t position) const;

  /// These fail if an input is left out. No input is weak.
  Tensor input(size_t position) const;
  Tensors inputs() const;

  // For an input that decides a shape. If it is not known well enough, these
  // fail in a way that lets the caller fix the model's inputs and try again.

  /// Its elements, which must be known.
  Array array(size_t position) const;
  /// The same, flattened and converted.
  std::vector<int64_t> integers(size_t position) const;
  std::vector<double> floats(size_t position) const;
  /// Its integers, each of which may also be arithmetic on `?` extents, as i64
  /// tensors of rank 0. `asExtent` takes them, and further arithmetic on them.
  Tensors scalars(size_t position) const;
  /// The same as extents. A constant stays as it is, even a negative one.
  Extents extents(size_t position) const;

  /// The value of `count`, an i64 of rank 0 that the rule has computed and that
  /// seldom changes. If data decides it, the caller computes it for each call.
  /// `name` sets it apart from others of this node.
  int64_t measure(const Tensor &count, const std::string &name) const;
  /// Those of the Loops around the node that are scans, outermost first.
  std::vector<Counter> counters() const;

  // These fail if the attribute has another type, or if it is missing and there
  // is no fallback.

  bool hasAttribute(std::string_view name) const;
  int64_t getInt(std::string_view name,
                 std::optional<int64_t> fallback = {}) const;
  double getFloat(std::string_view name,
                  std::optional<double> fallback = {}) const;
  std::string getString(std::string_view name,
                        std::optional<std::string> fallback = {}) const;
  Array getTensor(std::string_view name) const;
  /// A list that is missing is `fallback`.
  std::vector<int64_t> getInts(std::string_view name,
                               std::vector<int64_t> fallback = {}) const;
  std::vector<double> getFloats(std::string_view name,
                                std::vector<double> fallback = {}) const;
  std::vector<std::string>
  getStrings(std::string_view name,
             std::vector<std::string> fallback = {}) const;

  template <typename... Parts>
  [[noreturn]] void fail(const Parts &...parts) const {
    throw Error(text(parts...));
  }

  /// Null if it is missing. This and the next two are for ops with subgraphs.
  const Attribute *findAttribute(std::string_view name) const;
  const NodeDef &definition;
  const Scope &scope;

private:
  /// One that is left out holds no value.
  Tensors operands;
};

/// What a rule gives: one tensor, or a list. Those past the node's outputs are
/// dropped, and an output that the node leaves out may be a `Tensor()`.
struct Results : Tensors {
  using Tensors::Tensors;
  Results(Tensor only) : Tensors{std::move(only)} {}
  Results(Tensors all) : Tensors(std::move(all)) {}
};

struct Rule {
  /// An op of the default domain.
  std::string_view op;
  Results (*trace)(const Node &);
  /// An older operator set is reported as unsupported.
  int64_t oldestOpset = 7;
};

/// The rules of all ops but Constant, If, Loop, Scan, RNN, GRU and LSTM. They
/// are in the folder `ops`.
std::vector<Rule> ordinaryRules();

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_NODE_H
