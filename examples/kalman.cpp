//===- kalman.cpp - Fits a Kalman filter's noise by gradient --------------===//
//
//   kalman [FILE] [--target cpu|cuda] [--steps N]
//
// Something drifts about a plane, and a noisy sensor reports its position at a
// fixed rate. A filter needs to know how much of the jitter is motion and how
// much is the sensor. This finds both, by maximising the likelihood of the
// reports through the whole filter.
//
// FILE has one report a line, `x y` or `x,y`, with `nan nan` for one that was
// lost. Without it, the example simulates a track whose noise it knows.
//
//===----------------------------------------------------------------------===//

#include "adam.h"

#include <fstream>
#include <numbers>
#include <random>
#include <sstream>

using hop::Array;
using hop::Slice;
using hop::Tensor;

/// A mean and a covariance for the state, which is x, y and their velocities.
using Belief = std::pair<Tensor, Tensor>;

constexpr Slice kPosition{.stop = 2};

/// Moves on by one tick, in which an acceleration of the given variance acts.
static Belief predict(const Belief &belief, const Tensor &variance) {
  Tensor motion = hop::eye(4).at({kPosition, Slice{2}}).set(hop::eye(2));
  Tensor push = hop::concatenate({0.5 * hop::eye(2), hop::eye(2)});
  return {matmul(motion, belief.first),
          matmul(matmul(motion, belief.second), transpose(motion)) +
              variance * matmul(push, transpose(push))};
}

/// Takes in a report, and also gives its negative log-likelihood.
static std::pair<Belief, Tensor>
correct(const Belief &belief, const Tensor &report, const Tensor &variances) {
  const auto &[mean, covariance] = belief;
  Tensor surprise = report - mean[kPosition];
  Tensor spread = covariance[{kPosition, kPosition}] + variances * hop::eye(2);
  Tensor gain = transpose(solve(spread, covariance[kPosition]));
  Tensor cost = 0.5 * (matmul(surprise, solve(spread, surprise)) +
                       slogdet(spread).second) +
                std::log(2 * std::numbers::pi);
  Tensor narrowed = covariance - matmul(gain, covariance[kPosition]);
  // Rounding would otherwise let the covariance drift from being symmetric.
  return {
      {mean + matmul(gain, surprise), 0.5 * (narrowed + transpose(narrowed))},
      cost};
}

/// `logNoise` has the logarithms of three standard deviations: that of the
/// acceleration, and those of the sensor in x and in y.
static Tensor filterCost(const Tensor &logNoise, const Tensor &reports) {
  Tensor variances = exp(2 * logNoise);
  auto step = [&](const Belief &belief, const Tensor &report) {
    Belief prior = predict(belief, variances[0]);
    return hop::cond(
        any(isnan(report)), [&] { return std::pair{prior, 0}; },
        [&] { return correct(prior, report, variances[Slice{1}]); });
  };
  Belief vague{pad(reports[0], {{.after = 2}}),
               1e6 * max(variances) * hop::eye(4)};
  return mean(hop::scan(vague, reports, step).second);
}

static std::vector<double> simulate(int count, int seed) {
  constexpr double kAcceleration = 0.3, kSensor[] = {2, 0.5};
  std::printf("Simulated noise: acceleration %.2f, sensor %.2f and %.2f\n",
              kAcceleration, kSensor[0], kSensor[1]);
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  double position[2] = {}, velocity[2] = {};
  std::vector<double> reports;
  for (int t = 0; t < count; ++t) {
    bool isLost = t > 0 && random() % 10 == 0;
    for (int axis : {0, 1}) {
      double push = kAcceleration * normal(random);
      position[axis] += velocity[axis] + push / 2;
      velocity[axis] += push;
      reports.push_back(
          isLost ? NAN : position[axis] + kSensor[axis] * normal(random));
    }
  }
  return reports;
}

static std::vector<double> readReports(const std::string &path) {
  std::ifstream file(path);
  std::vector<double> reports;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    std::ranges::replace(line, ',', ' ');
    std::istringstream words(line);
    std::vector<double> report;
    for (std::string word; words >> word;) {
      char *end = nullptr;
      report.push_back(std::strtod(word.c_str(), &end));
      if (*end != '\0')
        report.resize(3);
    }
    if (report.size() != 2 && !report.empty())
      throw std::runtime_error(path + ":" + std::to_string(number) +
                               ": expected two numbers");
    // The filter starts at the first report that arrived.
    if (!report.empty() &&
        (!reports.empty() || !std::isnan(report[0] + report[1])))
      reports.insert(reports.end(), report.begin(), report.end());
  }
  if (reports.empty())
    throw std::runtime_error("cannot read any report from " + path);
  return reports;
}

/// How much the reports bend from tick to tick, which bounds every noise.
static double roughness(const std::vector<double> &reports) {
  double total = 1e-12, count = 1;
  for (size_t i = 4; i < reports.size(); ++i) {
    double bend = reports[i] - 2 * reports[i - 2] + reports[i - 4];
    if (!std::isnan(bend)) {
      total += bend * bend;
      ++count;
    }
  }
  return std::sqrt(total / count);
}

static void fitNoise(const CommandLine &options) {
  std::vector<double> values =
      options.text("FILE").empty()
          ? simulate(options.count("--reports"), options.count("--seed"))
          : readReports(options.text("FILE"));
  Array reports = Array::borrow(values, {std::ssize(values) / 2, 2});

  hop::Function cost =
      hop::trace(filterCost, hop::f64({3}), hop::f64({hop::dynamic, 2}));
  Arrays parameters{Array::of(std::vector(3, std::log(roughness(values))))};
  train(
      cost, parameters, [&] { return Arrays{reports}; },
      {.steps = options.count("--steps"), .rate = 0.2},
      hop::Target::named(options.text("--target")));
  std::span<const double> fitted = parameters[0].values<double>();
  std::printf("Fitted noise: acceleration %#.3g, sensor %#.3g and %#.3g\n",
              std::exp(fitted[0]), std::exp(fitted[1]), std::exp(fitted[2]));
}

int main(int argc, char **argv) {
  return runExample(argc, argv,
                    {{"FILE", ""},
                     {"--target", "cpu"},
                     {"--steps", "200"},
                     {"--reports", "5000"},
                     {"--seed", "1"}},
                    fitNoise);
}
