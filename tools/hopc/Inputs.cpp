//===- Inputs.cpp - The program, target and data to use -------------------===//

#include "tools/hopc/Inputs.h"
#include "hop/transforms.h"
#include "tools/hopc/Npy.h"

#include <iostream>

namespace hopc {

using hop::Array;
using hop::DType;
using hop::Error;
using hop::Type;

hop::Function loadFunction(const Options &options) {
  hop::Function function = hop::parseFile(options.program, options.entry);
  if (options.grad.empty())
    return function;
  return valueAndGradOfSum(function, options.grad, {options.program, 0});
}

hop::Target loadTarget(const Options &options) {
  if (!options.threads)
    return hop::Target::named(options.target);
  if (options.target != "cpu")
    throw Error("--threads is for the cpu target, not " + options.target);
  return hop::Target::cpu(*options.threads);
}

[[noreturn]] static void refuse(const Type &parameter,
                                const std::string &given) {
  throw Error("expected " + toString(parameter) + ", but got " + given);
}

static bool isLiteral(const std::string &word) {
  return word == "true" || word == "false" || parseNumber<double>(word);
}

static Array parseLiteral(const std::string &word, const Type &parameter) {
  return visitDType(parameter.dtype, [&]<typename T>(T) {
    std::optional<T> value;
    if constexpr (!std::same_as<T, bool>)
      value = parseNumber<T>(word);
    else if (word == "true" || word == "false")
      value = word == "true";
    if (!value || parameter.rank() != 0)
      refuse(parameter, word);
    return Array::scalar(*value);
  });
}

static bool hasShapeOf(const Array &array, const Type &parameter) {
  return std::ranges::equal(parameter.shape, array.shape(),
                            [](int64_t wanted, int64_t extent) {
                              return wanted == hop::dynamic || wanted == extent;
                            });
}

/// NumPy makes float64 and int64 unless it is told otherwise, so those serve
/// for the narrower type of their kind.
static Array loadFile(const std::string &path, const Type &parameter) {
  Array array = readNpy(path);
  DType from = array.dtype(), to = parameter.dtype;
  bool narrows = (from == DType::F64 && to == DType::F32) ||
                 (from == DType::I64 && to == DType::I32);
  if (!hasShapeOf(array, parameter) || (from != to && !narrows))
    refuse(parameter, toString(array.type()) + " from " + path);
  if (!narrows)
    return array;
  if (from == DType::I64) {
    for (int64_t value : array.values<int64_t>()) {
      if (!std::in_range<int32_t>(value))
        refuse(parameter, std::to_string(value) + " from " + path +
                              ", which does not fit in i32");
    }
  }
  std::cerr << "note: converted " << path << " from " << from << " to " << to
            << '\n';
  return array.astype(to);
}

std::vector<Array> loadArguments(const Options &options,
                                 const std::vector<Type> &parameters) {
  if (options.arguments.size() != parameters.size()) {
    std::string types;
    for (const Type &type : parameters)
      types += (types.empty() ? "" : ", ") + toString(type);
    throw Error(options.program + " takes the arguments (" + types +
                "): expected " + std::to_string(parameters.size()) +
                ", but got " + std::to_string(options.arguments.size()));
  }
  std::vector<Array> arrays;
  for (const std::string &word : options.arguments) {
    const Type &parameter = parameters[arrays.size()];
    try {
      arrays.push_back(isLiteral(word) ? parseLiteral(word, parameter)
                                       : loadFile(word, parameter));
    } catch (const Error &error) {
      throw Error("argument " + std::to_string(arrays.size()) + ": " +
                  error.what());
    }
  }
  return arrays;
}

} // namespace hopc
