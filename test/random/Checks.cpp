//===- Checks.cpp - What must hold of any program -------------------------===//

#include "test/random/Checks.h"
#include "hop/hop.h"
#include "test/random/Random.h"
#include "test/random/Writer.h"

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <unistd.h>

namespace hop::test {

using Arrays = std::vector<Array>;
using Evaluate = std::function<Arrays(const Arrays &)>;

//===----------------------------------------------------------------------===//
// Data
//===----------------------------------------------------------------------===//

static std::vector<double> toDoubles(const Array &array) {
  Array wide = array.astype(DType::F64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

static Array makeArray(const Type &type, Random &random) {
  Array array = Array::uninitialized(f64(type.shape));
  for (double &element : array.mutableValues<double>())
    element = isFloat(type.dtype)     ? 2 * random.unit() - 1
              : isInteger(type.dtype) ? random.between(-2, 6)
                                      : random.between(0, 1);
  return array.astype(type.dtype);
}

/// The arguments of each of the program's calls.
static std::vector<Arrays> makeCalls(const RandomProgram &program,
                                     Random &random) {
  std::vector<Arrays> calls;
  for (const std::map<int64_t, int64_t> &symbols : program.calls) {
    Arrays &arguments = calls.emplace_back();
    for (Type type : program.argumentTypes) {
      for (int64_t &extent : type.shape)
        extent = extent < 0 ? symbols.at(extent) : extent;
      arguments.push_back(makeArray(type, random));
    }
  }
  return calls;
}

/// `array + step * direction`.
static Array moved(const Array &array, const Array &direction, double step) {
  std::vector<double> elements = toDoubles(array);
  std::ranges::transform(elements, toDoubles(direction), elements.begin(),
                         [&](double x, double dx) { return x + step * dx; });
  return Array::of(elements, array.shape()).astype(array.dtype());
}

static double dot(const Array &a, const Array &b) {
  std::vector<double> x = toDoubles(a), y = toDoubles(b);
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

static bool haveSameBits(const Array &a, const Array &b) {
  return a.type() == b.type() &&
         (a.bytes() == 0 || std::memcmp(a.data(), b.data(), a.bytes()) == 0);
}

//===----------------------------------------------------------------------===//
// Comparing
//===----------------------------------------------------------------------===//

namespace {

/// The place where two arrays are furthest apart.
struct Gap {
  double size = 0;
  size_t element = 0;
  double got = 0, want = 0;
};

} // namespace

/// Floats are measured against the largest element, since a small one may be
/// what is left of a sum of large ones. Other elements are 0 or 1 apart.
static Gap measure(const Array &got, const Array &want) {
  std::vector<double> x = toDoubles(got), y = toDoubles(want);
  double largest = 1;
  for (double element : y)
    largest = std::max(largest, std::isfinite(element) ? std::abs(element) : 0);
  const auto *gotBytes = static_cast<const char *>(got.data());
  const auto *wantBytes = static_cast<const char *>(want.data());
  size_t width = bytesOf(want.dtype());

  Gap widest;
  for (size_t i = 0; i < x.size(); ++i) {
    if ((std::isnan(x[i]) && std::isnan(y[i])) ||
        std::memcmp(gotBytes + i * width, wantBytes + i * width, width) == 0)
      continue;
    double size = std::abs(x[i] - y[i]) / largest;
    if (!isFloat(want.dtype()) || !std::isfinite(size))
      size = 1;
    if (size > widest.size)
      widest = {size, i, x[i], y[i]};
  }
  return widest;
}

static bool isSinglePrecision(const RandomProgram &program) {
  return !program.suitsFiniteDifferences;
}

/// How far rounding alone could move result `number` of `reference`.
static double measureSensitivity(const RandomProgram &program,
                                 const Evaluate &reference,
                                 const Arrays &arguments, const Arrays &results,
                                 size_t number) {
  Random random(program.seed);
  double step = isSinglePrecision(program) ? 1e-6 : 1e-14, widest = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    Arrays nudged = arguments;
    for (Array &array : nudged) {
      if (isFloat(array.dtype()))
        array = moved(array, makeArray(array.type(), random), step);
    }
    widest = std::max(widest,
                      measure(reference(nudged)[number], results[number]).size);
  }
  return widest;
}

static Verdict compare(const RandomProgram &program, const Arrays &got,
                       const Evaluate &reference, const Arrays &arguments) {
  Arrays want = reference(arguments);
  Verdict verdict = Verdict::Passed;
  for (size_t i = 0; i < want.size(); ++i) {
    if (got.at(i).type() != want[i].type())
      throw std::runtime_error(cat("result ", i, " is ", got[i].type(),
                                   ", but should be ", want[i].type()));
    Gap gap = measure(got[i], want[i]);
    if (gap.size <= (isSinglePrecision(program) ? 1e-4 : 1e-10))
      continue;
    if (gap.size >
        10 * measureSensitivity(program, reference, arguments, want, i))
      throw std::runtime_error(cat("element ", gap.element, " of result ", i,
                                   " (", want[i].type(), ") is ", gap.got,
                                   ", but should be ", gap.want));
    verdict = Verdict::IllConditioned;
  }
  return verdict;
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

static Evaluate interpret(const Function &function) {
  return [executable = compile(function, Target::interpreter())](
             const Arrays &arguments) { return executable.call(arguments); };
}

static std::string rewrite(const std::string &text,
                           const std::string &command) {
  std::string path = std::filesystem::temp_directory_path() /
                     cat("hop-random-", getpid(), ".mlir");
  std::ofstream(path) << text;
  FILE *pipe = popen(cat('(', command, ") < '", path, '\'').c_str(), "r");
  std::string output;
  for (int letter = 0; pipe && (letter = std::fgetc(pipe)) != EOF;)
    output.push_back(static_cast<char>(letter));
  bool hasFailed = !pipe || pclose(pipe) != 0;
  std::filesystem::remove(path);
  if (hasFailed)
    throw std::runtime_error(cat('`', command, "` failed"));
  return output;
}

static Evaluate build(Function function, const Subject &subject) {
  if (!subject.through.empty())
    function = parse(rewrite(function.str(), subject.through));
  Executable executable = compile(function, Target::named(subject.target));
  return [=](const Arrays &arguments) {
    // A device's memory is for its simulator or its sanitizer to watch.
    if (subject.target == "cuda")
      return executable.call(arguments);
    Arrays first =
        callGuarded(executable, arguments, Guard::Front, subject.fault);
    Arrays second =
        callGuarded(executable, arguments, Guard::Back, subject.fault);
    if (!std::ranges::equal(first, second, haveSameBits))
      throw std::runtime_error("two calls with equal inputs gave other bits");
    return first;
  };
}

//===----------------------------------------------------------------------===//
// Values and gradients
//===----------------------------------------------------------------------===//

static Verdict checkValues(const RandomProgram &program,
                           const Subject &subject) {
  Random random(program.seed);
  Function function = parse(program.text);
  Evaluate reference = interpret(function), tested = build(function, subject);
  Verdict verdict = Verdict::Passed;
  for (const Arrays &arguments : makeCalls(program, random))
    verdict = std::max(
        verdict, compare(program, tested(arguments), reference, arguments));
  return verdict;
}

namespace {

/// A function's `vjp` in some of its arguments, and calls of that.
struct Derivative {
  Derivative(const Function &primal, const std::vector<Arrays> &primalCalls,
             Random &random)
      : function(primal), evaluatePrimal(interpret(primal)),
        numArguments(primal.argumentTypes().size()), calls(primalCalls) {
    double share = random.oneOf({1.0, 1.0, 0.5});
    for (size_t i = 0; i < numArguments; ++i) {
      if (isFloat(primal.argumentTypes()[i].dtype) &&
          (wrt.empty() || random.chance(share)))
        wrt.push_back(i);
    }
    if (wrt.empty())
      return;
    function = vjp(primal, wrt);
    for (Arrays &inputs : calls) {
      for (const Array &result : evaluatePrimal(inputs)) {
        if (isFloat(result.dtype()))
          inputs.push_back(makeArray(result.type(), random));
      }
    }
  }

  /// The inner product of the primal's results with the cotangents.
  double loss(const Arrays &inputs) const {
    auto cotangent = inputs.begin() + numArguments;
    double sum = 0;
    for (const Array &result : evaluatePrimal({inputs.begin(), cotangent}))
      sum += isFloat(result.dtype()) ? dot(result, *cotangent++) : 0;
    return sum;
  }

  Function function;
  Evaluate evaluatePrimal;
  size_t numArguments;
  std::vector<int64_t> wrt;
  std::vector<Arrays> calls;
};

} // namespace

/// Compares the slope along one random direction, in which every argument
/// moves.
static Verdict compareWithFiniteDifferences(const Derivative &derivative,
                                            const Arrays &inputs,
                                            const Arrays &outputs,
                                            Random &random) {
  Arrays directions;
  double slope = 0, size = 1;
  for (const Array &gradient : std::span(outputs).last(derivative.wrt.size())) {
    directions.push_back(makeArray(gradient.type(), random));
    slope += dot(gradient, directions.back());
    size += std::sqrt(dot(gradient, gradient));
  }
  auto lossAt = [&](double step) {
    Arrays nudged = inputs;
    for (size_t i = 0; i < directions.size(); ++i)
      nudged[derivative.wrt[i]] =
          moved(inputs[derivative.wrt[i]], directions[i], step);
    return derivative.loss(nudged);
  };

  // A kink within a step spoils it; a smaller one most likely misses the kink.
  std::vector<double> estimates;
  for (double step : {1e-6, 1e-7, 1e-8}) {
    estimates.push_back((lossAt(step) - lossAt(-step)) / (2 * step));
    if (std::abs(estimates.back() - slope) <= 1e-6 * size)
      return Verdict::Passed;
  }
  auto [least, most] = std::ranges::minmax(estimates);
  if (!std::isfinite(most - least) ||
      std::abs(slope - estimates[1]) < 10 * (most - least))
    return Verdict::IllConditioned;
  throw std::runtime_error(cat("the gradient in ", spellList(derivative.wrt),
                               " gives the slope ", slope,
                               ", but finite differences give ", estimates[1]));
}

static Verdict checkDerivative(const RandomProgram &program,
                               const Subject &subject,
                               const Derivative &derivative, Random &random) {
  if (derivative.wrt.empty())
    return Verdict::Skipped;
  Evaluate reference = interpret(derivative.function);
  Evaluate tested = build(derivative.function, subject);
  Verdict verdict = Verdict::Passed;
  for (const Arrays &inputs : derivative.calls) {
    Arrays outputs = tested(inputs);
    if (program.suitsFiniteDifferences)
      verdict = std::max(verdict, compareWithFiniteDifferences(
                                      derivative, inputs, outputs, random));
    verdict = std::max(
        {verdict, compare(program, outputs, reference, inputs),
         compare(program, outputs, derivative.evaluatePrimal,
                 {inputs.begin(), inputs.begin() + derivative.numArguments})});
  }
  return verdict;
}

static Verdict checkGradient(const RandomProgram &program,
                             const Subject &subject) {
  Random random(program.seed);
  Derivative first(parse(program.text), makeCalls(program, random), random);
  return checkDerivative(program, subject, first, random);
}

/// For one seed in eight, since the program is four times the size.
static Verdict checkSecondOrder(const RandomProgram &program,
                                const Subject &subject) {
  if (program.seed % 8 != 0)
    return Verdict::Skipped;
  Random random(program.seed);
  Derivative first(parse(program.text), makeCalls(program, random), random);
  // Printed and read back, a gradient is a program like any other.
  Derivative second(parse(first.function.str()), first.calls, random);
  return checkDerivative(program, subject, second, random);
}

std::span<const Check> allChecks() {
  static constexpr Check checks[] = {{"values", checkValues},
                                     {"gradient", checkGradient},
                                     {"second-order", checkSecondOrder}};
  return checks;
}

} // namespace hop::test
