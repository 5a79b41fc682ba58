//===- Inputs.cpp - The program, target and data to use -------------------===//

#include "tools/hopc/Inputs.h"
#include "hop/transforms.h"
#include "tools/hopc/Arguments.h"
#include "tools/hopc/Onnx.h"
#include "tools/hopc/Program.h"

namespace hopc {

using hop::Error;

int64_t findPosition(const std::string &option, const std::string &word,
                     const std::vector<std::string> &names,
                     const std::string &noun) {
  if (!word.empty() && std::ranges::count(names, word) > 1)
    throw Error(option + ": more than one " + noun + " is called '" + word +
                "'; give its position");
  if (auto found = std::ranges::find(names, word);
      found != names.end() && !word.empty())
    return found - names.begin();
  if (std::optional<int64_t> position = parseNumber<int64_t>(word);
      position && *position >= 0 && *position < std::ssize(names))
    return *position;
  std::string known;
  for (size_t i = 0; i < names.size(); ++i)
    known += (i == 0 ? "" : ", ") +
             (names[i].empty() ? std::to_string(i) : names[i]);
  throw Error(option + ": no " + noun + " is called '" + word +
              "'; there are: " + known);
}

static void refuseOnnxOptions(const Options &options) {
  if (!options.shapes.empty() || !options.extents.empty() ||
      !options.values.empty() || options.weights || options.scan ||
      (!options.states.empty() && options.command != Command::Build))
    throw Error(options.program +
                " is no ONNX model, so it takes none of --shape, --extent "
                "NAME=N, --value, --weights and --scan, and --state only to "
                "build");
}

static std::vector<Parameter> getParameters(const hop::Function &function) {
  std::vector<Parameter> parameters;
  for (const hop::Type &type : function.argumentTypes())
    parameters.push_back(
        {type.dtype, type.shape, function.argumentNames()[parameters.size()]});
  return parameters;
}

Job loadJob(const Options &options) {
  Program program = readProgram(options.program, options.entry);
  const auto *model = std::get_if<hop::onnx::Model>(&program);
  if (!model)
    refuseOnnxOptions(options);
  Job job = model ? importModel(*model, options)
                  : Job{std::get<hop::Function>(program)};
  // The transform refuses a position that is out of range.
  const std::vector<std::string> &names = job.function.argumentNames();
  for (const std::string &word : options.grad) {
    std::optional<int64_t> position = parseNumber<int64_t>(word);
    job.grad.push_back(position && !(model && std::ranges::count(names, word))
                           ? *position
                           : findPosition("--grad", word, names, "argument"));
  }
  if (!job.grad.empty())
    job.function =
        valueAndGradOfSum(job.function, job.grad, {options.program, 0});
  if (!model && options.runs())
    job.arguments = loadArguments(options, getParameters(job.function));
  return job;
}

hop::Target loadTarget(const Options &options) {
  if (!options.threads)
    return options.tf32 ? hop::Target::cuda(0, {.allowTf32 = true})
                        : hop::Target::named(options.target);
  if (options.target != "cpu")
    throw Error("--threads is for the cpu target, not " + options.target);
  return hop::Target::cpu(*options.threads);
}

} // namespace hopc
