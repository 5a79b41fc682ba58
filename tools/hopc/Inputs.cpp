//===- Inputs.cpp - The program, target and data to use -------------------===//

#include "tools/hopc/Inputs.h"
#include "hop/transforms.h"
#include "tools/hopc/Npy.h"
#include "tools/hopc/Program.h"

#include <cmath>
#include <filesystem>
#include <iostream>
#include <sstream>

namespace hopc {

using hop::Array;
using hop::DType;
using hop::Error;
using hop::Type;

hop::Function loadFunction(const Options &options) {
  hop::Function function = readProgram(options.program, options.entry);
  if (options.grad.empty())
    return function;
  return valueAndGradOfSum(function, options.grad, {options.program, 0});
}

hop::Target loadTarget(const Options &options) {
  if (!options.threads)
    return options.tf32 ? hop::Target::cuda(0, {.allowTf32 = true})
                        : hop::Target::named(options.target);
  if (options.target != "cpu")
    throw Error("--threads is for the cpu target, not " + options.target);
  return hop::Target::cpu(*options.threads);
}

[[noreturn]] static void refuse(const Type &parameter,
                                const std::string &given) {
  throw Error("expected " + toString(parameter) + ", but got " + given);
}

/// As C++ or Python spells it.
static std::optional<bool> parseBool(const std::string &word) {
  if (word == "true" || word == "True")
    return true;
  if (word == "false" || word == "False")
    return false;
  return std::nullopt;
}

/// A word that names no file was meant as a value, if the parameter takes one.
static bool isLiteral(const std::string &word, const Type &parameter) {
  std::error_code failure;
  return parseBool(word) || parseNumber<long double>(word) ||
         (parameter.rank() == 0 && !word.ends_with(".npy") &&
          !std::filesystem::exists(word, failure));
}

/// An integer must keep its value. A float is rounded, but must stay finite.
template <typename To, typename From>
static bool fits(From value) {
  auto converted = std::real(std::complex<long double>(static_cast<To>(value)));
  if constexpr (std::floating_point<From>)
    return !std::isfinite(value) || std::isfinite(converted);
  else
    return converted == value;
}

static Array parseLiteral(const std::string &word, const Type &parameter) {
  return visitAnyDType(parameter.dtype, [&]<typename T>(T) {
    std::optional<T> value;
    if constexpr (std::same_as<T, bool>)
      value = parseBool(word);
    else if constexpr (std::is_arithmetic_v<T>)
      value = parseNumber<T>(word);
    else if (auto real = parseNumber<double>(word); real && fits<T>(*real))
      value = static_cast<T>(*real);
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

template <typename From>
static void checkFits(const Array &array, const Type &parameter,
                      const std::string &path) {
  visitAnyDType(parameter.dtype, [&]<typename To>(To) {
    for (From value : array.values<From>()) {
      if (fits<To>(value))
        continue;
      std::ostringstream given;
      given << value << " from " << path << ", which does not fit in "
            << parameter.dtype;
      refuse(parameter, given.str());
    }
  });
}

/// NumPy makes float64 and int64 unless it is told otherwise. So float64 serves
/// for any floats, and int64 for any type.
static Array loadFile(const std::string &path, const Type &parameter) {
  Array array = readNpy(path);
  DType from = array.dtype(), to = parameter.dtype;
  bool converts = from == DType::I64 || (from == DType::F64 && isInexact(to));
  if (!hasShapeOf(array, parameter) || (from != to && !converts))
    refuse(parameter, toString(array.type()) + " from " + path);
  if (from == to)
    return array;
  if (from == DType::I64)
    checkFits<int64_t>(array, parameter, path);
  else
    checkFits<double>(array, parameter, path);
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
      arrays.push_back(isLiteral(word, parameter)
                           ? parseLiteral(word, parameter)
                           : loadFile(word, parameter));
    } catch (const Error &error) {
      throw Error("argument " + std::to_string(arrays.size()) + ": " +
                  error.what());
    }
  }
  return arrays;
}

} // namespace hopc
