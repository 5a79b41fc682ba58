//===- Model.cpp - From a model and its options to a Function -------------===//

#include "api/CompilerContext.h"
#include "backends/common/Headroom.h"
#include "hop/control_flow.h"
#include "hop/ops.h"
#include "lib/import/RaiseLoops.h"
#include "lib/import/onnx/Advice.h"
#include "lib/import/onnx/Read.h"
#include "lib/import/onnx/Scope.h"
#include "lib/import/onnx/Signature.h"
#include "lib/import/onnx/Weights.h"
#include "llvm/Support/MemoryBuffer.h"

namespace hop::onnx {

namespace fs = std::filesystem;

struct Model::Impl {
  std::string sourceName;
  Graph graph;
  /// See Folder.
  int64_t foldingBudget;
};

NeedsValue::~NeedsValue() = default;

static void checkSize(size_t bytes, std::string_view sourceName) {
  if (bytes > kMostModelBytes)
    throw Error(text(sourceName, ": a model has at most 2 GiB; larger weights "
                                 "belong in external files"));
  throwIfError(mlir::hop::checkHeadroom(2 * bytes));
}

static size_t countWeights(const Graph &graph) {
  size_t count = 0;
  for (const auto &initializer : graph.initializers)
    count += initializer.second.size();
  return count;
}

static Model read(std::string_view bytes, std::string_view sourceName,
                  const std::optional<Folders> &folders) {
  checkSize(bytes.size(), sourceName);
  try {
    Graph graph = readModel(bytes, folders);
    hoistWeights(graph);
    // Enough to rearrange every weight a few times.
    size_t budget = (1 << 25) + 16 * (bytes.size() / 4 + countWeights(graph));
    return Model(std::make_shared<Model::Impl>(Model::Impl{
        std::string(sourceName), std::move(graph), int64_t(budget)}));
  } catch (const Error &error) {
    throw Error(text(sourceName, ": ", error.what()));
  }
}

Model Model::parse(std::string_view bytes, std::string_view sourceName) {
  return read(bytes, sourceName, std::nullopt);
}

Model Model::load(const std::string &path) {
  std::error_code failure;
  if (size_t size = fs::file_size(path, failure); !failure)
    checkSize(size, path);
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    throw Error(text("cannot read ", path, ": ", file.getError().message()));
  // A pipe has no canonical path, and so no folder.
  std::optional<Folders> folders;
  if (fs::path real = fs::canonical(path, failure); !failure)
    folders = {fs::canonical(fs::absolute(path).parent_path()),
               real.parent_path()};
  return read((*file)->getBuffer(), path, folders);
}

bool Model::recognizes(std::string_view path, std::string_view start) {
  // This is the tag of ir_version, which comes first.
  return path.ends_with(".onnx") || start.starts_with('\x08');
}

const std::vector<Input> &Model::inputs() const { return state->graph.inputs; }

const Names &Model::outputs() const { return state->graph.outputs; }

const std::map<std::string, Array> &Model::initializers() const {
  return state->graph.initializers;
}

Names Model::weights() const { return findWeights(state->graph); }

/// `arguments` have no axis of frames.
static Tensors traceFrame(Import &import, const Graph &graph,
                          const Signature &signature,
                          const Tensors &arguments) {
  Scope scope(import, graph);
  for (auto [parameter, argument] : llvm::zip(signature, arguments)) {
    scope.bind(parameter.name, argument);
    if (parameter.role == Role::Whole)
      import.inputs[parameter.name] = argument;
  }
  for (const auto &[name, value] : import.options.values) {
    if (graph.initializers.contains(name) ||
        std::ranges::count(graph.inputs, name, &Input::name) != 0)
      scope.bind(name, constant(value, {import.sourceName, 0}));
  }
  return scope.trace(graph.outputs);
}

static Tensors traceFrames(Import &import, const Graph &graph,
                           const Signature &signature,
                           const Tensors &arguments) {
  Tensors first, frames;
  std::vector<size_t> nextStates;
  for (auto [parameter, argument] : llvm::zip(signature, arguments)) {
    if (parameter.role == Role::Frames)
      frames.push_back(argument);
    if (parameter.role == Role::State) {
      first.push_back(argument);
      nextStates.push_back(parameter.nextState);
    }
  }
  auto step = [&](const Tensors &states, const Tensors &slices) {
    Tensors inputs = arguments, next;
    auto state = states.begin(), slice = slices.begin();
    for (auto [parameter, input] : llvm::zip(signature, inputs)) {
      if (parameter.role != Role::Whole)
        input = parameter.role == Role::State ? *state++ : *slice++;
    }
    Tensors outputs = traceFrame(import, graph, signature, inputs);
    for (const Parameter &parameter : signature) {
      if (parameter.role != Role::State)
        continue;
      next.push_back(outputs[parameter.nextState]);
      if (next.back().type() != parameter.type)
        throw Error(text(import.sourceName, ": the state ",
                         quote(parameter.name), " is a ", parameter.type,
                         ", but its next value ",
                         quote(graph.outputs[parameter.nextState]), " is a ",
                         next.back().type()));
    }
    // Nothing reads the stack of a state, so it is never made.
    return flat::TensorsPair{next, outputs};
  };
  auto [last, results] =
      flat::scan(first, frames, step, {}, {import.sourceName, 0});
  for (auto [position, state] : llvm::zip(nextStates, last))
    results[position] = state;
  return results;
}

Function Model::function(const Options &options) const {
  const Graph &graph = state->graph;
  Signature signature;
  try {
    signature = makeSignature(graph, options);
  } catch (const Error &error) {
    throw Error(text(state->sourceName, ": ", error.what()));
  }
  std::vector<Type> types;
  Names names;
  for (const Parameter &parameter : signature) {
    types.push_back(parameter.type);
    names.push_back(parameter.name);
  }

  // If a value is needed that a program can compute, the trace is that program.
  std::optional<NodeError> unanswered;
  Import import{state->sourceName, options, state->foldingBudget};
  auto traceModel = [&](const Tensors &arguments) -> Tensors {
    try {
      return (options.states.empty() ? traceFrame : traceFrames)(
          import, graph, signature, arguments);
    } catch (const NodeError &error) {
      const Unknown &unknown = error.unknown;
      if (!unknown.inputs.empty())
        throw NeedsValue(error.what() + adviseOnValues(unknown.inputs) +
                             adviseOnExtents(signature),
                         unknown.inputs, std::nullopt);
      if (!unknown.probe)
        throw Error(error.what() +
                    (unknown.name.empty() ? "" : adviseOnFrames(signature)) +
                    adviseOnExtents(signature));
      unanswered = error;
      return {*unknown.probe};
    } catch (const Error &error) {
      throw Error(error.what() + adviseOnExtents(signature));
    }
  };
  Function traced = flat::trace(traceModel, types, {state->sourceName, 0});
  if (import.hasLoop)
    traced = transform(traced, [](mlir::func::FuncOp function) {
      mlir::hop::raiseLoops(function);
      return mlir::success();
    });
  if (unanswered)
    throw NeedsValue(
        text(unanswered->what(),
             "\nIt depends on data, so the model can be compiled only for "
             "given arguments, as hopc run and a call from Python do.",
             adviseOnExtents(signature)),
        {unanswered->unknown.name}, traced.withNames(names, {""}));
  return traced.withNames(names, graph.outputs);
}

} // namespace hop::onnx
