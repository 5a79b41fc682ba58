//===- RnnBenchmark.cpp - Hop against the same loop in Eigen --------------===//
//
// The `rnn` workload, forward and training, on one thread and on two. Each
// Eigen variant is checked against Hop's results before it is timed.
//
//===----------------------------------------------------------------------===//

#include "bench/EigenRnn.h"
#include "hop/hop.h"

#include <benchmark/benchmark.h>
#include <cmath>
#include <random>

namespace hop::bench {
namespace {

constexpr int64_t kSteps = RnnData::kSteps, kBatch = RnnData::kBatch,
                  kHidden = RnnData::kHidden;

std::vector<float> randomValues(int64_t count, float limit, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<float> uniform(-limit, limit);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return uniform(generator); });
  return values;
}

const float kWeightLimit = 1 / std::sqrt(static_cast<float>(kHidden));
const RnnData kInputs{randomValues(kHidden * kHidden, kWeightLimit, 1),
                      randomValues(kHidden * kHidden, kWeightLimit, 2),
                      randomValues(kHidden, 0.1F, 3),
                      randomValues(kBatch * kHidden, 1, 4),
                      randomValues(kSteps * kBatch * kHidden, 2, 5)};
const std::vector<float> kDys = randomValues(kSteps * kBatch * kHidden, 1, 6);

/// The program as a user writes it, with the input product inside the loop.
Tensor rollOut(Tensor wx, Tensor wh, Tensor b, const Tensor &h0,
               const Tensor &xs) {
  auto step = [&](const Tensor &h, const Tensor &x) {
    Tensor next = tanh(matmul(h, wh) + (matmul(x, wx) + b));
    return std::pair{next, next};
  };
  return scan(h0, xs, step).second;
}

class HopRnn {
public:
  HopRnn(bool trains, int threads)
      : executable(compile(build(trains), Target::cpu(threads))) {
    const std::vector<Type> &types = executable.argumentTypes();
    for (const std::vector<float> *values :
         {&kInputs.wx, &kInputs.wh, &kInputs.b, &kInputs.h0, &kInputs.xs,
          &kDys}) {
      if (arguments.size() < types.size())
        arguments.push_back(
            Array::borrow(*values, types[arguments.size()].shape));
    }
  }

  std::vector<Array> operator()() const { return executable.call(arguments); }

private:
  static Function build(bool trains) {
    Type weight = f32({kHidden, kHidden}), bias = f32({kHidden}),
         state = f32({kBatch, kHidden}), steps = f32({kSteps, kBatch, kHidden});
    if (!trains)
      return trace(rollOut, weight, weight, bias, state, steps);
    auto loss = [](const Tensor &wx, const Tensor &wh, const Tensor &b,
                   const Tensor &h0, const Tensor &xs, const Tensor &dys) {
      return sum(rollOut(wx, wh, b, h0, xs) * dys);
    };
    return valueAndGrad(trace(loss, weight, weight, bias, state, steps, steps),
                        {0, 1, 2, 3, 4});
  }

  Executable executable;
  std::vector<Array> arguments;
};

bool agree(const Array &hop, const std::vector<float> &eigen) {
  double error = 0, norm = 0;
  for (size_t i = 0; i < eigen.size(); ++i) {
    error += std::pow(hop.values<float>()[i] - eigen[i], 2);
    norm += std::pow(eigen[i], 2);
  }
  return std::sqrt(error) < 1e-4 * std::sqrt(norm);
}

void timeHop(benchmark::State &state, bool trains) {
  HopRnn rnn(trains, static_cast<int>(state.range(0)));
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(rnn());
}

void timeEigen(benchmark::State &state, bool trains, bool hoists) {
  EigenRnn rnn(kInputs, static_cast<int>(state.range(0)), hoists);
  auto call = [&] { trains ? void(rnn.train(kDys)) : rnn.forward(); };
  call();
  std::vector<Array> hop = HopRnn(trains, 1)();
  const RnnData &slopes = rnn.gradients;
  if (trains ? !agree(hop[1], slopes.wx) || !agree(hop[2], slopes.wh) ||
                   !agree(hop[3], slopes.b) || !agree(hop[4], slopes.h0) ||
                   !agree(hop[5], slopes.xs)
             : !agree(hop[0], rnn.ys))
    return state.SkipWithError("Hop and Eigen give different results");
  for ([[maybe_unused]] auto _ : state)
    call();
}

void registerAll() {
  for (bool trains : {false, true}) {
    auto add = [&](const std::string &name, auto function, auto... options) {
      std::string title = (trains ? "training/" : "forward/") + name;
      benchmark::RegisterBenchmark(title.c_str(), function, trains, options...)
          ->ArgName("threads")
          ->DenseRange(1, 2)
          ->UseRealTime()
          ->Unit(benchmark::kMillisecond);
    };
    add("hop", timeHop);
    add("eigen", timeEigen, /*hoists=*/false);
    add("eigen_hoisted", timeEigen, /*hoists=*/true);
  }
}

} // namespace
} // namespace hop::bench

int main(int argc, char **argv) {
  hop::bench::registerAll();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv))
    return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
