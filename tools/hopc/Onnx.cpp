//===- Onnx.cpp - Imports a model as the command line asks ----------------===//

#include "tools/hopc/Onnx.h"
#include "hop/trace.h"
#include "tools/hopc/Arguments.h"

namespace hopc {

namespace onnx = hop::onnx;
using hop::Array;
using hop::Function;
using Names = std::vector<std::string>;

static Names namesOf(const std::vector<onnx::Input> &inputs) {
  Names names;
  for (const onnx::Input &input : inputs)
    names.push_back(input.name);
  return names;
}

static onnx::Options translate(const onnx::Model &model,
                               const Options &options) {
  onnx::Options asked{.shapes = options.shapes, .extents = options.extents};
  Names inputs = namesOf(model.inputs());
  for (const auto &[name, word] : options.values) {
    const onnx::Input &input =
        model.inputs()[findPosition("--value", name, inputs, "input")];
    asked.values[input.name] = loadValue(word, {input.dtype, input.shape});
  }
  std::erase_if(inputs,
                [&](auto &name) { return asked.values.contains(name); });

  // Otherwise a library takes one frame, and updates its state in place.
  if (options.scan || options.command != Command::Build) {
    for (const auto &[argument, result] : options.states)
      asked.states.push_back(
          {inputs[findPosition("--state", argument, inputs, "input")],
           model.outputs()[findPosition("--state", result, model.outputs(),
                                        "output")]});
  }
  if (options.weights)
    asked.initializers = model.weights();
  return asked;
}

/// `input` as an argument, with all that the options say of its shape.
static Parameter describe(const onnx::Input &input,
                          const onnx::Options &asked) {
  Parameter parameter{input.dtype, input.shape, input.name};
  bool isState =
      std::ranges::count(asked.states, input.name, &onnx::State::input) != 0;
  if (asked.shapes.contains(input.name)) {
    parameter.shape = asked.shapes.at(input.name);
  } else if (parameter.shape) {
    hop::Shape &shape = *parameter.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (asked.extents.contains(input.extentNames[axis]))
        shape[axis] = asked.extents.at(input.extentNames[axis]);
    }
    if (!asked.states.empty() && !isState) {
      parameter.sharedShape = shape;
      shape.insert(shape.begin(), hop::dynamic);
    }
  }
  if (isState && parameter.shape &&
      std::ranges::count(*parameter.shape, hop::dynamic) == 0)
    parameter.fallback = Array::zeros({input.dtype, *parameter.shape});
  return parameter;
}

/// `function`, as one that takes all of `arguments` and ignores some.
static Function takeAll(const Function &function, const Names &names,
                        const std::vector<Array> &arguments) {
  if (function.argumentNames() == names)
    return function;
  std::vector<hop::Type> types;
  types.reserve(arguments.size());
  for (const Array &argument : arguments)
    types.push_back(argument.type());
  auto pick = [&](const hop::Tensors &all) {
    hop::Tensors picked;
    for (const std::string &name : function.argumentNames())
      picked.push_back(all[std::ranges::find(names, name) - names.begin()]);
    return call(function, picked);
  };
  return hop::flat::trace(pick, types).withNames(names, function.resultNames());
}

/// Supplies each value that the model asks for, from `arguments`.
static Function specialize(const onnx::Model &model, onnx::Options asked,
                           const Names &names,
                           const std::vector<Array> &arguments,
                           const Options &options) {
  for (size_t i = 0; i < names.size(); ++i)
    asked.shapes[names[i]] = arguments[i].shape();
  while (true) {
    try {
      return takeAll(model.function(asked), names, arguments);
    } catch (const onnx::NeedsValue &need) {
      // Random values would decide what is measured, and may never end a loop.
      if (options.makesArguments())
        throw;
      for (const std::string &name : need.names)
        asked.values[name] =
            need.probe
                ? compile(takeAll(*need.probe, names, arguments),
                          loadTarget(options))
                      .call(arguments)
                      .front()
                : arguments[std::ranges::find(names, name) - names.begin()];
    }
  }
}

/// The model with its `?`s, but for those of a state that is updated in place
/// by a result that has fewer.
static Function importOpen(const onnx::Model &model, onnx::Options asked,
                           const Options &options) {
  Function function = model.function(asked);
  bool isRefined = false;
  for (const auto &[argument, result] : options.states) {
    const Names &names = function.argumentNames();
    int64_t position = findPosition("--state", argument, names, "input");
    const hop::Shape &shape = function.argumentTypes()[position].shape;
    const hop::Shape &next =
        function
            .resultTypes()[findPosition("--state", result, model.outputs(),
                                        "output")]
            .shape;
    auto fixes = [](int64_t extent, int64_t open) {
      return open == extent || open == hop::dynamic;
    };
    if (next != shape && std::ranges::equal(next, shape, fixes)) {
      asked.shapes[names[position]] = next;
      isRefined = true;
    }
  }
  return isRefined ? model.function(asked) : function;
}

/// A line that names the inputs whose extents `bench` has made up, if any.
static std::string describeGuesses(const std::vector<Parameter> &parameters,
                                   const Options &options) {
  std::string names;
  for (const Parameter &parameter : parameters) {
    if (parameter.shape && std::ranges::count(*parameter.shape, hop::dynamic))
      names += (names.empty() ? "'" : ", '") + parameter.name + "'";
  }
  if (names.empty())
    return "";
  return "\nEach open extent of " + names + " was taken to be " +
         std::to_string(options.extent) +
         ". Give them all another value with --extent N, or each input a "
         "shape with --shape INPUT=1,2,3.";
}

Job importModel(const onnx::Model &model, const Options &options) {
  if (!options.entry.empty())
    throw hop::Error("--entry is for MLIR; an ONNX model has one graph");
  onnx::Options asked = translate(model, options);
  if (!options.runs())
    return {importOpen(model, asked, options)};

  std::vector<Parameter> parameters;
  for (const onnx::Input &input : model.inputs()) {
    if (!asked.values.contains(input.name))
      parameters.push_back(describe(input, asked));
  }
  for (const std::string &name : asked.initializers) {
    const Array &stored = model.initializers().at(name);
    parameters.push_back({stored.dtype(), stored.shape(), name, stored});
  }
  Names names;
  for (const Parameter &parameter : parameters)
    names.push_back(parameter.name);
  std::vector<Array> arguments = loadArguments(options, parameters);
  try {
    return {specialize(model, asked, names, arguments, options), arguments};
  } catch (const hop::Error &error) {
    if (!options.makesArguments())
      throw;
    // With its extents open, the model says which options it needs.
    model.function(asked);
    throw hop::Error(error.what() + describeGuesses(parameters, options));
  }
}

} // namespace hopc
