//===- ode.cpp - Trains through an adaptive-step ODE solver ---------------===//
//
//   ode [--target cpu|cuda] [--steps N]
//
// Recovers the four rates of a predator-and-prey model from noisy counts. The
// solver picks its own step sizes, so the number of steps differs from one
// observation to the next and changes as the rates are learned. Nothing here
// bounds it for the gradient's sake.
//
//===----------------------------------------------------------------------===//

#include "adam.h"

#include <random>

using hop::Array;
using hop::Tensor;

using Field = std::function<Tensor(const Tensor &)>;

/// The time, the populations, and the step size to try next.
using Progress = std::array<Tensor, 3>;

/// One step of the Bogacki-Shampine method, and an estimate of its error.
static std::pair<Tensor, Tensor> rungeKutta(const Field &f, const Tensor &y,
                                            const Tensor &h) {
  Tensor k1 = f(y), k2 = f(y + h / 2 * k1), k3 = f(y + 3 * h / 4 * k2);
  Tensor next = y + h / 9 * (2 * k1 + 3 * k2 + 4 * k3);
  return {next, h / 72 * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * f(next))};
}

/// Tries one step toward `end`, and keeps it only if it was accurate enough.
static Progress attempt(const Field &f, const Progress &now,
                        const Tensor &end) {
  constexpr double kTolerance = 1e-6;
  const auto &[t, y, proposed] = now;
  Tensor h = minimum(proposed, end - t);
  auto [next, error] = rungeKutta(f, y, h);
  // The gradient is that of the steps taken, not of how they were chosen.
  Tensor excess = stopGradient(max(abs(error) / (kTolerance * (1 + abs(y)))));
  Tensor resized = h * clip(0.9 * pow(excess, -1.0 / 3), 0.2, 5);
  return hop::cond(
      excess <= 1,
      [&] {
        return Progress{where(proposed < end - t, t + h, end), next, resized};
      },
      [&] { return Progress{t, y, resized}; });
}

/// The solution of y' = f(y) at each of `times`, from `start` at time 0.
static Tensor integrate(const Field &f, const Tensor &start,
                        const Tensor &times) {
  auto advance = [&](const Progress &from, const Tensor &end) {
    Progress to = hop::whileLoop(
        from, [&](const Progress &now) { return now[0] < end; },
        [&](const Progress &now) { return attempt(f, now, end); },
        // Rates that make the solution blow up are an error, not a hang.
        {.maxTrips = 100'000});
    return std::pair{to, to[1]};
  };
  Progress initial{hop::asTensor(0.0), start, hop::asTensor(0.01)};
  return hop::scan(initial, times, advance).second;
}

/// The Lotka-Volterra model, as `[time, 2]` counts of prey and predators.
static Tensor populations(const Tensor &rates, const Tensor &times) {
  auto field = [&](const Tensor &y) {
    return y *
           hop::stack({rates[0] - rates[1] * y[1], rates[3] * y[0] - rates[2]});
  };
  return integrate(field, hop::ones({2}, hop::DType::F64), times);
}

static Tensor misfit(const Tensor &logRates, const Tensor &times,
                     const Tensor &counts) {
  return mean(pow(log(populations(exp(logRates), times) / counts), 2));
}

static void printRates(const char *label, std::span<const double> rates) {
  std::printf("%s rates: birth %.2f, predation %.2f, death %.2f, growth %.2f\n",
              label, rates[0], rates[1], rates[2], rates[3]);
}

static void fitRates(const CommandLine &options) {
  hop::Target target = hop::Target::named(options.text("--target"));
  hop::Type rates = hop::f64({4}), series = hop::f64({hop::dynamic});
  std::vector<double> truth{1.5, 1, 3, 1}, times(40);
  for (size_t i = 0; i < times.size(); ++i)
    times[i] = 0.1 * static_cast<double>(i + 1);
  printRates("True", truth);

  auto [counts] = compile(hop::trace(populations, rates, series), target)
                      .call<1>(truth, times);
  std::mt19937_64 random(options.count("--seed"));
  std::lognormal_distribution miscount(0.0, 0.02);
  for (double &count : counts.mutableValues<double>())
    count *= miscount(random);

  Arrays logRates{Array::zeros(rates)};
  train(
      hop::trace(misfit, rates, series, hop::f64({hop::dynamic, 2})), logRates,
      [&] { return Arrays{Array::of(times), counts}; },
      {.steps = options.count("--steps"), .rate = 0.1}, target);
  std::vector<double> fitted;
  for (double logRate : logRates[0].values<double>())
    fitted.push_back(std::exp(logRate));
  printRates("Fitted", fitted);
}

int main(int argc, char **argv) {
  return runExample(argc, argv,
                    {{"--target", "cpu"}, {"--steps", "400"}, {"--seed", "1"}},
                    fitRates);
}
