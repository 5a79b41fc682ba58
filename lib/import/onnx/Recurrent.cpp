//===- Recurrent.cpp - RNN, GRU and LSTM ----------------------------------===//
//
// Each is a cell, written as ONNX's specification writes it, and one scan for
// each direction. Where that leaves a case open, this does as onnxruntime does.
//
//===----------------------------------------------------------------------===//

#include "api/tracer/Shapes.h"
#include "hop/control_flow.h"
#include "lib/import/onnx/Graph.h"
#include "lib/import/onnx/Rules.h"
#include "lib/import/onnx/ops/Support.h"

namespace hop::onnx {

namespace {

enum Position : uint8_t { X, W, R, B, Lengths, FirstH, FirstC, Peepholes };

struct Activation {
  std::string_view name;
  Tensor (*apply)(const Tensor &x, double alpha, double beta);
  /// The default of each parameter that it takes.
  std::optional<double> alpha = {}, beta = {};

  Tensor operator()(const Tensor &x) const {
    return apply(x, alpha.value_or(0), beta.value_or(0));
  }
};

/// What the cell of one direction computes with.
struct Cell {
  const Node &node;
  /// `[inputs, gates * hidden]` and `[hidden, gates * hidden]`.
  Tensor w, r;
  /// The biases of those two products.
  Tensor wb, rb;
  std::optional<Tensor> peepholes;
  llvm::ArrayRef<Activation> activations;

  /// Applies the activation of this number to a gate.
  Tensor activate(size_t number, const Tensor &gate) const {
    if (!node.hasAttribute("clip"))
      return activations[number](gate);
    double bound = node.getFloat("clip");
    return activations[number](clip(gate, -bound, bound));
  }
};

/// What tells the three ops apart.
struct Recurrence {
  int64_t numGates;
  /// The hidden state, and for an LSTM the cell state.
  size_t numStates;
  /// The defaults for one direction.
  Names activations;
  Tensors (*step)(const Cell &cell, const Tensors &states, const Tensor &x);
};

} // namespace

#define OF_X(formula)                                                          \
  [](const Tensor &x, double alpha, double beta) -> Tensor { return formula; }
static constexpr Activation kActivations[] = {
    {"Relu", OF_X(relu(x))},
    {"Tanh", OF_X(tanh(x))},
    {"Sigmoid", OF_X(sigmoid(x))},
    {"Affine", OF_X(x * alpha + beta), 1, 0},
    {"LeakyRelu", OF_X(where(x < 0, x *alpha, x)), 0.01},
    {"ThresholdedRelu", OF_X(where(x > alpha, x, 0)), 1},
    {"ScaledTanh", OF_X(tanh(x * beta) * alpha), 1, 1},
    {"HardSigmoid", OF_X(clip(x * alpha + beta, 0, 1)), 0.2, 0.5},
    {"Elu", OF_X(where(x < 0, expm1(minimum(x, 0)) * alpha, x)), 1},
    {"Softsign", OF_X(x / (abs(x) + 1))},
    {"Softplus", OF_X(softplus(x))},
};
#undef OF_X

/// Those of all directions. Each takes the next alpha and beta that it needs.
static std::vector<Activation>
readActivations(const Node &node, const Names &defaults, size_t directions) {
  Names names = defaults;
  if (directions == 2)
    llvm::append_range(names, defaults);
  size_t count = names.size();
  names = node.getStrings("activations", names);
  if (names.size() < count)
    node.fail("expected ", counted(count, "activation"), ", but got ",
              names.size());

  std::vector<double> alphas = node.getFloats("activation_alpha"),
                      betas = node.getFloats("activation_beta");
  auto alpha = alphas.begin(), beta = betas.begin();
  std::vector<Activation> activations;
  for (llvm::StringRef name : names) {
    const auto *found = llvm::find_if(kActivations, [&](const auto &known) {
      return name.equals_insensitive(known.name);
    });
    if (found == std::end(kActivations))
      node.fail("there is no activation ", quote(name));
    Activation &activation = activations.emplace_back(*found);
    if (activation.alpha && alpha != alphas.end())
      activation.alpha = *alpha++;
    if (activation.beta && beta != betas.end())
      activation.beta = *beta++;
  }
  return activations;
}

/// The input of every gate.
static Tensor sumProducts(const Cell &cell, const Tensor &x, const Tensor &h) {
  return matmul(x, cell.w) + (cell.wb + cell.rb) + matmul(h, cell.r);
}

static Tensors stepRnn(const Cell &cell, const Tensors &states,
                       const Tensor &x) {
  return {cell.activate(0, sumProducts(cell, x, states[0]))};
}

static Tensors stepGru(const Cell &cell, const Tensors &states,
                       const Tensor &x) {
  const Tensor &h = states[0];
  auto [xz, xr, xn] = split<3>(matmul(x, cell.w) + cell.wb, -1);
  Tensor z, fromState;
  if (cell.node.getInt("linear_before_reset", 0) != 0) {
    auto [hz, hr, hn] = split<3>(matmul(h, cell.r) + cell.rb, -1);
    z = cell.activate(0, xz + hz);
    fromState = cell.activate(0, xr + hr) * hn;
  } else {
    int64_t twoGates = 2 * h.shape().back();
    Tensors r = splitAt(cell.r, {twoGates}, -1),
            rb = splitAt(cell.rb, {twoGates}, -1);
    auto [hz, hr] = split<2>(matmul(h, r[0]) + rb[0], -1);
    z = cell.activate(0, xz + hz);
    fromState = matmul(cell.activate(0, xr + hr) * h, r[1]) + rb[1];
  }
  return {(1 - z) * cell.activate(1, xn + fromState) + z * h};
}

static Tensors stepLstm(const Cell &cell, const Tensors &states,
                        const Tensor &x) {
  auto [i, o, f, g] = split<4>(sumProducts(cell, x, states[0]), -1);
  Tensor c = states[1];
  auto peep = [&](const Tensor &gate, size_t number) {
    if (!cell.peepholes)
      return cell.activate(0, gate);
    return cell.activate(0, gate + split<3>(*cell.peepholes)[number] * c);
  };
  Tensor input = peep(i, 0);
  Tensor forget =
      cell.node.getInt("input_forget", 0) != 0 ? 1 - input : peep(f, 2);
  c = forget * c + input * cell.activate(1, g);
  return {peep(o, 1) * cell.activations[2](c), c};
}

/// The last states, and then the hidden state of every step.
static Tensors runDirection(const Recurrence &recurrence, const Cell &cell,
                            const Tensors &first, const Tensor &xs,
                            const std::optional<Tensor> &lengths,
                            bool isReversed) {
  auto step = [&](const Tensors &states, const Tensors &slices) {
    Tensors next = recurrence.step(cell, states, slices[0]);
    Tensor y = next[0];
    if (lengths) {
      Tensor isActive = slices[1] < *lengths;
      y = where(isActive, y, 0);
      for (auto [value, state] : llvm::zip(next, states))
        value = where(isActive, value, state);
    }
    return flat::TensorsPair{next, {y}};
  };
  Tensors inputs{xs}, last, ys;
  if (lengths)
    inputs.push_back(arange(xs.extent(0), lengths->dtype()));
  if (xs.shape().front() == 1) {
    for (Tensor &input : inputs)
      input = squeeze(input, 0);
    std::tie(last, ys) = step(first, inputs);
    ys[0] = expandDims(ys[0], 0);
  } else {
    std::tie(last, ys) =
        flat::scan(first, inputs, step, {.reverse = isReversed});
  }
  for (Tensor &state : last)
    state = lengths ? where(*lengths > 0, state, 0) : state;
  last.push_back(ys[0]);
  return last;
}

/// The input at `position`, with any `?` fixed where `expected` has none.
static Tensor readInput(const Node &node, Position position,
                        std::string_view name, const Type &expected) {
  Tensor given = node.input(position);
  for (int64_t axis : llvm::seq(std::min(given.rank(), expected.rank())))
    given = ops::fixExtent(given, axis, expected.shape[axis]);
  if (given.type() != expected)
    node.fail("expected ", name, " of type ", expected, ", but got ",
              node.input(position).type());
  return given;
}

/// `xs`, with the batch and the width fixed where another input has them.
static Tensor fixToOtherInputs(const Node &node, Tensor xs, bool isBatchFirst) {
  auto fix = [&](int64_t axis, Position position, int64_t itsAxis) {
    if (node.hasInput(position) && itsAxis < node.input(position).rank())
      xs = ops::fixExtent(xs, axis, node.input(position).shape()[itsAxis]);
  };
  fix(1, Lengths, 0);
  fix(1, FirstH, isBatchFirst ? 0 : 1);
  fix(1, FirstC, isBatchFirst ? 0 : 1);
  fix(2, W, 2);
  return xs;
}

/// The lengths as a column, unless every sequence is known to be whole.
static std::optional<Tensor> readLengths(const Node &node, const Tensor &xs) {
  if (!node.hasInput(Lengths))
    return std::nullopt;
  Tensor lengths =
      readInput(node, Lengths, "sequence_lens", i32({xs.shape()[1]}));
  if (knownInteger(all(lengths == xs.extent(0))) == 1)
    return std::nullopt;
  return expandDims(lengths, 1);
}

static Results traceRecurrence(const Node &node, const Recurrence &recurrence) {
  std::string direction = node.getString("direction", "forward");
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  if (directions == 1 && direction != "forward" && direction != "reverse")
    node.fail("there is no direction ", quote(direction));
  bool isBatchFirst = node.getInt("layout", 0) != 0;
  Tensor xs = node.input(X);
  if (xs.rank() != 3 || !isFloat(xs.dtype()) || node.input(R).rank() != 3)
    node.fail("expected X and R to be floats of rank 3, but got ", xs.type(),
              " and ", node.input(R).type());
  if (isBatchFirst)
    xs = moveAxis(xs, 1, 0);
  xs = fixToOtherInputs(node, xs, isBatchFirst);
  int64_t hidden = node.getInt("hidden_size", node.input(R).shape().back());
  if (hidden == dynamic || hidden != node.input(R).shape().back())
    node.fail("hidden_size does not fit an R of type ", node.input(R).type());
  int64_t width = recurrence.numGates * hidden;

  // An optional input that is left out is zeros.
  auto read = [&](Position position, std::string_view name,
                  const Extents &shape) {
    if (position >= B && !node.hasInput(position))
      return zeros(shape, xs.dtype());
    return readInput(node, position, name,
                     {xs.dtype(), tracer::staticShape(shape)});
  };
  Tensor w = read(W, "W", {directions, width, xs.extent(2)});
  Tensor r = read(R, "R", {directions, width, hidden});
  Tensor biases = read(B, "B", {directions, 2 * width});
  int64_t directionAxis = isBatchFirst ? 1 : 0;
  Extents stateShape{xs.extent(1), hidden};
  stateShape.insert(stateShape.begin() + directionAxis, directions);
  Tensors firsts{read(FirstH, "initial_h", stateShape)};
  if (recurrence.numStates == 2)
    firsts.push_back(read(FirstC, "initial_c", stateShape));
  std::optional<Tensor> lengths = readLengths(node, xs);
  std::vector<Activation> activations =
      readActivations(node, recurrence.activations, directions);

  std::vector<Tensors> parts(recurrence.numStates + 1);
  for (int64_t d : llvm::seq(directions)) {
    auto [wb, rb] = split<2>(biases[d]);
    Cell cell{node,
              transpose(w[d]),
              transpose(r[d]),
              wb,
              rb,
              {},
              llvm::ArrayRef(activations)
                  .drop_front(d * recurrence.activations.size())};
    if (node.hasInput(Peepholes))
      cell.peepholes = read(Peepholes, "P", {directions, 3 * hidden})[d];
    Tensors first;
    for (const Tensor &states : firsts)
      first.push_back(moveAxis(states, directionAxis, 0)[d]);
    Tensors results = runDirection(recurrence, cell, first, xs, lengths,
                                   d == 1 || direction == "reverse");
    for (auto [part, result] : llvm::zip(parts, results))
      part.push_back(result);
  }

  Tensor ys = stack(parts.back(), 1);
  Tensors outputs{isBatchFirst ? moveAxis(ys, 2, 0) : ys};
  for (const Tensors &states : llvm::drop_end(parts))
    outputs.push_back(stack(states, directionAxis));
  return outputs;
}

Results traceRnn(const Node &node) {
  return traceRecurrence(node, {1, 1, {"Tanh"}, stepRnn});
}

Results traceGru(const Node &node) {
  return traceRecurrence(node, {3, 1, {"Sigmoid", "Tanh"}, stepGru});
}

Results traceLstm(const Node &node) {
  return traceRecurrence(node, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, stepLstm});
}

} // namespace hop::onnx
