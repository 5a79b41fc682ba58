//===- Signature.cpp - The arguments that the options ask for -------------===//

#include "lib/import/onnx/Signature.h"
#include "api/Messages.h"
#include "llvm/ADT/StringExtras.h"

namespace hop::onnx {

using NamedExtents = std::map<std::string, int64_t>;

/// The position of `name` among `names`, which are the model's `kind`s.
static size_t findName(const Names &names, const std::string &name,
                       std::string_view kind) {
  auto found = llvm::find(names, name);
  if (found == names.end())
    throw Error(text("the model has no ", kind, " ", quote(name),
                     names.empty() ? "" : ", but only ",
                     llvm::join(llvm::map_range(names, quote), ", ")));
  return found - names.begin();
}

/// `given`, with the extents that `input` declares in place of its `?`s.
static Shape refine(const Input &input, Shape given) {
  if (!input.shape)
    return given;
  bool fits = given.size() == input.shape->size();
  Shape refined = given;
  for (auto [extent, declared] : llvm::zip(refined, *input.shape)) {
    extent = extent == dynamic ? declared : extent;
    fits &= declared == dynamic || declared == extent;
  }
  if (!fits)
    throw Error(text("expected the shape ", listed(*input.shape),
                     " for the input ", quote(input.name), ", but got ",
                     listed(given)));
  return refined;
}

static void checkValue(const Input &input, const Array &value) {
  refine(input, value.shape());
  if (value.dtype() != input.dtype)
    throw Error(text("expected ", input.dtype, " for the input ",
                     quote(input.name), ", but got ", value.dtype()));
}

/// The extents that have a name, and a value in some shape of `options`.
static NamedExtents findNamedExtents(const Graph &graph,
                                     const Options &options) {
  NamedExtents extents = options.extents;
  Names declared;
  for (const Input &input : graph.inputs) {
    auto given = options.shapes.find(input.name);
    Shape shape = given == options.shapes.end() ? Shape() : given->second;
    // From the end, since there may be an axis of frames.
    for (auto [name, extent] :
         llvm::zip(llvm::reverse(input.extentNames), llvm::reverse(shape))) {
      if (!name.empty() && extent != dynamic)
        extents.emplace(name, extent);
    }
    for (const std::string &name : input.extentNames) {
      if (!name.empty())
        declared.push_back(name);
    }
  }
  llvm::sort(declared);
  declared.erase(llvm::unique(declared), declared.end());
  for (const auto &extent : options.extents)
    findName(declared, extent.first, "extent");
  return extents;
}

static Parameter makeParameter(const Graph &graph, const Input &input,
                               const Options &options,
                               const NamedExtents &extents) {
  Parameter parameter{input.name, {input.dtype, {}}};
  for (const State &state : options.states) {
    if (state.input != input.name)
      continue;
    if (std::exchange(parameter.role, Role::State) == Role::State)
      throw Error("the state " + quote(input.name) + " has two next values");
    parameter.nextState = findName(graph.outputs, state.output, "output");
  }
  auto given = options.shapes.find(input.name);
  bool isGiven = given != options.shapes.end();
  if (!isGiven && !input.shape)
    throw Error("the input " + quote(input.name) +
                " has no shape; give it one with hopc's --shape INPUT=1,2,3 "
                "(`shapes` in Python and C++)");

  Shape &shape = parameter.type.shape;
  shape = isGiven ? given->second : *input.shape;
  int64_t frames = dynamic;
  if (!options.states.empty() && parameter.role != Role::State &&
      (!isGiven || shape.size() > input.extentNames.size())) {
    parameter.role = Role::Frames;
    if (isGiven) {
      frames = shape.front();
      shape.erase(shape.begin());
    }
  }
  shape = refine(input, shape);
  for (auto [extent, name] : llvm::zip(shape, input.extentNames)) {
    if (extent == dynamic && extents.contains(name))
      extent = extents.at(name);
  }
  if (parameter.role == Role::Frames)
    shape.insert(shape.begin(), frames);
  return parameter;
}

/// Gives every input of frames the number that any of them has.
static void agreeOnFrames(Signature &signature) {
  auto inputs = llvm::make_filter_range(
      signature, [](const Parameter &p) { return p.role == Role::Frames; });
  if (inputs.empty())
    throw Error("with states, some other input must have a first axis of "
                "frames, besides the axes that the model declares");
  int64_t frames = dynamic;
  for (const Parameter &input : inputs)
    frames = std::max(frames, input.type.shape.front());
  for (Parameter &input : inputs) {
    if (input.type.shape.front() == dynamic)
      input.type.shape.front() = frames;
  }
}

Signature makeSignature(const Graph &graph, const Options &options) {
  Names inputs;
  for (const Input &input : graph.inputs)
    inputs.push_back(input.name);
  for (const auto &shape : options.shapes) {
    if (!llvm::is_contained(options.initializers, shape.first))
      findName(inputs, shape.first, "input");
  }
  for (const State &state : options.states) {
    findName(inputs, state.input, "input");
    if (options.values.contains(state.input))
      throw Error("the state " + quote(state.input) + " cannot be fixed");
  }

  NamedExtents extents = findNamedExtents(graph, options);
  Signature signature;
  for (const Input &input : graph.inputs) {
    if (options.values.contains(input.name))
      checkValue(input, options.values.at(input.name));
    else
      signature.push_back(makeParameter(graph, input, options, extents));
  }
  if (!options.states.empty())
    agreeOnFrames(signature);

  for (const std::string &name : options.initializers) {
    auto stored = graph.initializers.find(name);
    if (stored == graph.initializers.end())
      throw Error("the model has no initializer " + quote(name));
    Type type = stored->second.type();
    if (options.shapes.contains(name))
      refine({name, type.dtype, type.shape, {}}, options.shapes.at(name));
    if (!options.values.contains(name))
      signature.push_back({name, type});
  }
  for (const auto &[name, value] : options.values) {
    auto stored = graph.initializers.find(name);
    if (stored != graph.initializers.end())
      checkValue({name, stored->second.dtype(), stored->second.shape(), {}},
                 value);
  }
  return signature;
}

} // namespace hop::onnx
