//===- particle_filter.cpp - Follows a river's level with particles -------===//
//
//   particle_filter [FILE] [--column NAME] [--decimal ,] [--particles N]
//                   [--runs N] [--seed N] [--target cpu|cuda]
//
// A hidden level takes a random walk, and each reading is that level plus
// noise. A particle filter follows it with a cloud of guesses, which it moves
// at random, weighs by the reading, and draws again by weight. That would work
// for any model. This one is linear and normal, so a Kalman filter gives the
// exact likelihood to compare with.
//
// FILE is a table, as series.h describes. Without it, the readings are the
// Nile's.
//
//===----------------------------------------------------------------------===//

#include "command_line.h"
#include "series.h"

#include <hop/hop.h>

#include <numbers>

using hop::Array;
using hop::Slice;
using hop::Tensor;

/// The yearly flow of the Nile at Aswan from 1871 to 1970, in 10^8 cubic
/// metres. It is in the public domain, and comes from G. W. Cobb, "The problem
/// of the Nile", Biometrika 65 (1978).
constexpr double kNile[] = {
    1120, 1160, 963,  1210, 1160, 1160, 813,  1230, 1370, 1140, 995,  935,
    1110, 994,  1020, 960,  1180, 799,  958,  1140, 1100, 1210, 1150, 1250,
    1260, 1220, 1030, 1100, 774,  840,  874,  694,  940,  833,  701,  916,
    692,  1020, 1050, 969,  831,  726,  456,  824,  702,  1120, 1100, 832,
    764,  821,  768,  845,  864,  862,  698,  845,  744,  796,  1040, 759,
    781,  865,  845,  944,  984,  897,  822,  1010, 771,  676,  649,  846,
    812,  742,  801,  1040, 860,  874,  848,  890,  744,  749,  838,  1050,
    918,  986,  797,  923,  975,  815,  1020, 906,  901,  1170, 912,  746,
    919,  718,  714,  740};

static Tensor logDensity(const Tensor &error, const Tensor &variance) {
  return -0.5 *
         (error * error / variance + log(2 * std::numbers::pi * variance));
}

/// Takes the variances of a reading and of a step. Gives the last level, and
/// for each reading after the first its error and the variance of that.
static auto kalmanFilter(const Tensor &readings, const Tensor &noise,
                         const Tensor &drift) {
  auto step = [&](const std::pair<Tensor, Tensor> &belief,
                  const Tensor &reading) {
    Tensor prior = belief.second + drift, spread = prior + noise;
    Tensor error = where(isnan(reading), 0, reading - belief.first);
    Tensor gain = where(isnan(reading), 0, prior / spread);
    return std::pair{std::pair{belief.first + gain * error, (1 - gain) * prior},
                     std::pair{error, spread}};
  };
  auto [belief, steps] =
      hop::scan(std::pair{readings[0], noise}, readings[Slice{1}], step);
  return std::tuple{belief.first, steps.first, steps.second};
}

/// Gives the two variances that are most likely, their log-likelihood, and the
/// last level. For each ratio of the two, the best scale has a formula.
static auto fitExactly(const Tensor &readings) {
  Tensor isKnown = !isnan(readings[Slice{1}]);
  auto tryRatio = [&](const Tensor &ratio) {
    auto [level, errors, spreads] =
        kalmanFilter(readings, onesLike(ratio), ratio);
    Tensor noise = sum(errors * errors / spreads) / sum(isKnown);
    Tensor likelihood =
        sum(where(isKnown, logDensity(errors, noise * spreads), 0));
    return stack(hop::Tensors{noise, noise * ratio, likelihood, level});
  };
  Tensor fits = hop::map(exp(0.005 * hop::arange(-2400, 800)), tryRatio);
  return fits[argmax(fits[{Slice{}, 2}])];
}

/// Gives an estimate of the log-likelihood, and of the last level.
static Tensor particleFilter(const Tensor &key, const Tensor &readings,
                             const Tensor &noise, const Tensor &drift,
                             int count) {
  auto step = [&](const std::pair<Tensor, Tensor> &state,
                  const Tensor &reading) {
    auto [next, forMove, forComb] = hop::random::split<3>(state.first);
    Tensor levels =
        state.second + sqrt(drift) * hop::random::normal(forMove, {count});
    Tensor logWeights =
        where(isnan(reading), 0, logDensity(reading - levels, noise));
    // One comb of evenly spaced teeth picks all the survivors.
    Tensor comb = (hop::arange(count) + hop::random::uniform(forComb)) / count;
    Tensor survivors = levels[searchSorted(cumsum(softmax(logWeights)), comb)];
    return std::pair{std::pair{next, survivors},
                     logsumexp(logWeights) - std::log(count)};
  };
  auto [forSteps, forStart] = hop::random::split<2>(key);
  Tensor start =
      readings[0] + sqrt(noise) * hop::random::normal(forStart, {count});
  auto [last, terms] =
      hop::scan(std::pair{forSteps, start}, readings[Slice{1}], step);
  return stack(hop::Tensors{sum(terms), mean(last.second)});
}

static Table::Column loadSeries(const CommandLine &options) {
  const std::string &path = options.text("FILE"),
                    &decimal = options.text("--decimal");
  if (path.empty())
    return {"the Nile's flow", {std::begin(kNile), std::end(kNile)}};
  if (decimal != "." && decimal != ",")
    throw std::runtime_error("--decimal expects . or , but got '" + decimal +
                             "'");
  Table::Column series =
      Table(path, decimal[0]).readColumn(options.text("--column"));
  // The filters start at the first reading that is known.
  auto isKnown = [](double value) { return !std::isnan(value); };
  std::vector<double> &values = series.values;
  values.erase(values.begin(), std::ranges::find_if(values, isKnown));
  if (std::ranges::count_if(values, isKnown) < 3 ||
      std::ranges::all_of(values, [&](double value) {
        return !isKnown(value) || value == values[0];
      }))
    throw std::runtime_error(
        path + ": " + series.name +
        " needs three or more readings that are not all equal");
  return series;
}

static void compareFilters(const CommandLine &options) {
  auto [name, values] = loadSeries(options);
  int count = options.count("--particles"), runs = options.count("--runs");
  std::printf("Filtering %zu readings of %s, with %td missing\n", values.size(),
              name.c_str(), std::ranges::count_if(values, [](double value) {
                return std::isnan(value);
              }));

  auto program = [&](const Tensor &readings, const Tensor &seed) {
    Tensor fit = fitExactly(readings);
    auto run = [&](const Tensor &key) {
      return particleFilter(key, readings, fit[0], fit[1], count);
    };
    Tensor estimates =
        hop::map(hop::random::split(hop::random::key(seed), {runs}), run);
    return std::array{fit, mean(estimates, 0),
                      stddev(estimates, 0, false, 1) / std::sqrt(runs)};
  };
  hop::Executable executable =
      compile(hop::trace(program, hop::f64({std::ssize(values)}), hop::i32()),
              hop::Target::named(options.text("--target")));
  auto results =
      executable.call<3>(values, Array::scalar(options.count("--seed")));
  std::span fit = results[0].values<double>(),
            means = results[1].values<double>(),
            errors = results[2].values<double>();
  std::printf(
      "Most likely variances: %.4g for a reading, and %.4g for a step\n",
      fit[0], fit[1]);
  std::printf("Kalman filter:   log-likelihood %.2f, last level %.4g\n", fit[2],
              fit[3]);
  std::printf("Particle filter: log-likelihood %.2f, last level %.4g\n",
              means[0], means[1]);
  if (runs > 1)
    std::printf("Standard errors over %d runs of %d particles: %.2g and %.2g\n",
                runs, count, errors[0], errors[1]);
}

int main(int argc, char **argv) {
  return runExample(argc, argv,
                    {{"FILE", ""},
                     {"--column", ""},
                     {"--decimal", "."},
                     {"--particles", "10000"},
                     {"--runs", "8"},
                     {"--seed", "1"},
                     {"--target", "cpu"}},
                    compareFilters);
}
