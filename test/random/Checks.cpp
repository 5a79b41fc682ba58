//===- Checks.cpp - What must hold of any program -------------------------===//

#include "test/random/Checks.h"
#include "hop/hop.h"
#include "test/random/Writer.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace hop::test {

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
  // NOLINTNEXTLINE(bugprone-command-processor): the user asked for a shell.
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
  Executable executable = compile(
      function, subject.target == "cpu" ? Target::cpu(subject.threads)
                                        : Target::named(subject.target));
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
  // The interpreter always equals itself.
  if (subject.target == "interp" && subject.through.empty())
    return Verdict::Skipped;
  Random random(program.seed);
  Function function = parse(program.text);
  Evaluate reference = interpret(function), tested = build(function, subject);
  Verdict verdict = Verdict::Passed;
  std::vector<Arrays> calls = makeCalls(program, random);
  calls.push_back(withNaN(calls.front(), random));
  for (const Arrays &arguments : calls)
    verdict = std::max(
        verdict, compare(program, tested(arguments), reference, arguments));
  return verdict;
}

static bool hasNaN(const Arrays &arrays) {
  return std::ranges::any_of(arrays, [](const Array &array) {
    return isFloat(array.dtype()) &&
           std::ranges::any_of(array.astype(DType::F64).values<double>(),
                               [](double x) { return std::isnan(x); });
  });
}

/// For one seed in sixteen: `debugNans` throws for a NaN, and changes no other
/// result.
static Verdict checkNans(const RandomProgram &program, const Subject &subject) {
  // Its callback cannot pass through text.
  if (program.seed % 16 != 3 || !subject.through.empty())
    return Verdict::Skipped;
  Random random(program.seed);
  Function function = parse(program.text);
  Evaluate reference = interpret(function);
  Evaluate tested = build(debugNans(function), subject);
  Verdict verdict = Verdict::Passed;
  std::vector<Arrays> calls = makeCalls(program, random);
  calls.push_back(withNaN(calls.front(), random));
  for (const Arrays &arguments : calls) {
    try {
      Arrays results = tested(arguments);
      if (hasNaN(results))
        throw std::runtime_error("a NaN was not reported");
      verdict =
          std::max(verdict, compare(program, results, reference, arguments));
    } catch (const NanError &) {
      if (!hasNaN(reference(arguments)))
        throw;
    }
  }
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
      DType dtype = primal.argumentTypes()[i].dtype;
      if ((dtype == DType::F32 || dtype == DType::F64) &&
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

//===----------------------------------------------------------------------===//
// Forward mode
//===----------------------------------------------------------------------===//

/// For a Jacobian J, `u . (J v)` is `(u J) . v`.
static Verdict compareModes(const RandomProgram &program,
                            std::span<const Array> cotangents,
                            std::span<const Array> gradients,
                            std::span<const Array> directions,
                            std::span<const Array> tangents) {
  double forward = 0, reverse = 0, size = 1;
  for (size_t i = 0; i < tangents.size(); ++i) {
    forward += dot(cotangents[i], tangents[i]);
    size += std::sqrt(dot(tangents[i], tangents[i]));
  }
  for (size_t i = 0; i < gradients.size(); ++i) {
    reverse += dot(gradients[i], directions[i]);
    size += std::sqrt(dot(gradients[i], gradients[i]));
  }
  // The two modes meet an infinite slope with other zeros.
  if (!std::isfinite(size))
    return Verdict::IllConditioned;
  double tolerance =
      program.text.find("f32") == std::string::npos ? 1e-9 : 1e-4;
  if (std::abs(forward - reverse) <= tolerance * size)
    return Verdict::Passed;
  throw std::runtime_error(cat("forward mode gives the slope ", forward,
                               ", but reverse mode gives ", reverse));
}

/// For one seed in two. A quarter of those go forward through a gradient.
static Verdict checkForward(const RandomProgram &program,
                            const Subject &subject) {
  if (program.seed % 2 != 0)
    return Verdict::Skipped;
  Random random(program.seed);
  Function function = parse(program.text);
  std::vector<Arrays> calls = makeCalls(program, random);
  // Forward mode refuses a custom_vjp that reverse mode has not been through.
  if (program.seed % 8 == 2 ||
      program.text.find("custom_vjp") != std::string::npos) {
    Derivative derivative(function, calls, random);
    function = derivative.function;
    calls = derivative.calls;
  }
  Derivative reverse(function, calls, random);
  if (reverse.wrt.empty())
    return Verdict::Skipped;

  Function forward = jvp(function, reverse.wrt);
  Evaluate reference = interpret(forward), tested = build(forward, subject);
  Evaluate pullBack = interpret(reverse.function);
  size_t numResults = function.resultTypes().size();
  Verdict verdict = Verdict::Passed;
  for (size_t call = 0; call < calls.size(); ++call) {
    Arrays inputs = calls[call];
    for (int64_t position : reverse.wrt)
      inputs.push_back(makeArray(inputs[position].type(), random));
    Arrays outputs = tested(inputs), both = pullBack(reverse.calls[call]);
    Verdict ofTarget =
        compare(program, outputs, reverse.evaluatePrimal, calls[call]);
    if (ofTarget == Verdict::Passed)
      ofTarget = compare(program, outputs, reference, inputs);
    // Where rounding parts the results, the slopes are those of another point.
    if (ofTarget == Verdict::IllConditioned)
      outputs = reference(inputs);
    verdict = std::max(
        {verdict, ofTarget,
         compareModes(
             program,
             std::span(reverse.calls[call]).subspan(reverse.numArguments),
             std::span(both).subspan(numResults),
             std::span(inputs).subspan(reverse.numArguments),
             std::span(outputs).subspan(numResults))});
  }
  return verdict;
}

//===----------------------------------------------------------------------===//
// vmap
//===----------------------------------------------------------------------===//

/// The part of `array` at position `row` of dimension `axis`.
static Array takeRow(const Array &array, int64_t axis, int64_t row) {
  Type type = array.type();
  std::vector<int64_t> strides(type.rank(), 1);
  for (int64_t dim = type.rank() - 1; dim > 0; --dim)
    strides[dim - 1] = strides[dim] * type.shape[dim];
  const char *first = static_cast<const char *>(array.data());
  if (array.size() != 0)
    first += row * strides[axis] * bytesOf(type.dtype);
  type.shape.erase(type.shape.begin() + axis);
  strides.erase(strides.begin() + axis);
  return Array::fromStrided(first, type, strides).clone();
}

/// What `vmap` means: a call for each row, with the results stacked.
static Arrays loopOverRows(const Evaluate &evaluate, const Arrays &arguments,
                           const VmapOptions &options, int64_t numRows) {
  Arrays stacks;
  for (int64_t row = 0; row < numRows; ++row) {
    Arrays inputs = arguments;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (options.inAxes[i])
        inputs[i] = takeRow(inputs[i], *options.inAxes[i], row);
    }
    Arrays results = evaluate(inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      if (row == 0)
        stacks.push_back(
            Array::uninitialized(withNewDim(results[i].type(), 0, numRows)));
      size_t bytes = results[i].bytes();
      std::copy_n(static_cast<const char *>(results[i].data()), bytes,
                  static_cast<char *>(stacks[i].mutableData()) + row * bytes);
    }
  }
  return stacks;
}

/// For one seed in four. Half of those map a gradient, and a quarter go on to
/// differentiate the mapped function.
static Verdict checkVmap(const RandomProgram &program, const Subject &subject) {
  if (program.seed % 4 != 1 || program.argumentTypes.empty())
    return Verdict::Skipped;
  Random random(program.seed);
  Function function = parse(program.text);
  std::vector<Arrays> calls = makeCalls(program, random);
  if (program.seed % 8 == 5) {
    Derivative derivative(function, calls, random);
    function = derivative.function;
    calls = derivative.calls;
  }

  int64_t numRows = random.oneOf({1, 3, 3, 4});
  VmapOptions options{.size = random.oneOf({numRows, dynamic})};
  for (const Type &type : function.argumentTypes()) {
    std::optional<int64_t> &axis = options.inAxes.emplace_back();
    if (options.inAxes.size() > 1 && random.chance(0.4))
      continue;
    axis = random.chance(0.7) ? 0 : random.between(0, type.rank());
    for (Arrays &arguments : calls) {
      Array &argument = arguments[options.inAxes.size() - 1];
      argument = makeArray(withNewDim(argument.type(), *axis, numRows), random);
    }
  }

  Function mapped = vmap(function, options);
  Evaluate single = interpret(function), tested = build(mapped, subject);
  auto loop = [&](const Arrays &arguments) {
    return loopOverRows(single, arguments, options, numRows);
  };
  Verdict verdict = Verdict::Passed;
  for (const Arrays &arguments : calls)
    verdict =
        std::max(verdict, compare(program, tested(arguments), loop, arguments));
  if (program.seed % 16 != 9)
    return verdict;
  Derivative derivative(mapped, calls, random);
  if (derivative.wrt.empty())
    return verdict;
  return std::max(verdict,
                  checkDerivative(program, subject, derivative, random));
}

std::span<const Check> allChecks() {
  static constexpr Check checks[] = {
      {"values", checkValues},     {"nans", checkNans},
      {"gradient", checkGradient}, {"second-order", checkSecondOrder},
      {"forward", checkForward},   {"vmap", checkVmap}};
  return checks;
}

} // namespace hop::test
