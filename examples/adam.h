//===- adam.h - Training with Adam, as one compiled step --------*- C++ -*-===//

#ifndef HOP_EXAMPLES_ADAM_H
#define HOP_EXAMPLES_ADAM_H

#include "command_line.h"

#include <hop/hop.h>

#include <chrono>
#include <cmath>
#include <numeric>

using Arrays = std::vector<hop::Array>;

/// Turns `loss(parameters..., data...)` into a function from
/// `(parameters..., means..., squares..., data..., rate, step)` to the next
/// `(parameters..., means..., squares...)` and the loss.
inline hop::Function adamStep(const hop::Function &loss, int64_t count) {
  constexpr double kMeanDecay = 0.9, kSquareDecay = 0.99;
  std::vector<int64_t> parameters(count);
  std::iota(parameters.begin(), parameters.end(), 0);

  auto update = [&](const hop::Tensors &in) {
    hop::Tensors arguments(in.begin(), in.begin() + count);
    arguments.insert(arguments.end(), in.begin() + 3 * count, in.end() - 2);
    hop::Tensors results = call(valueAndGrad(loss, parameters), arguments);
    // Being weak, these take the precision of each parameter.
    hop::Tensor rate = weak(in.end()[-2]), step = weak(in.back());
    hop::Tensor size =
        rate * sqrt(1 - pow(kSquareDecay, step)) / (1 - pow(kMeanDecay, step));
    hop::Tensors out(3 * count);
    for (int64_t i = 0; i < count; ++i) {
      const hop::Tensor &slope = results.end()[i - count];
      hop::Tensor &mean = out[count + i], &square = out[2 * count + i];
      mean = kMeanDecay * in[count + i] + (1 - kMeanDecay) * slope;
      square =
          kSquareDecay * in[2 * count + i] + (1 - kSquareDecay) * slope * slope;
      out[i] = in[i] - size * mean / (sqrt(square) + 1e-8);
    }
    out.push_back(astype(results.front(), hop::DType::F64));
    return out;
  };

  const std::vector<hop::Type> &given = loss.argumentTypes();
  std::vector<hop::Type> types(given.begin(), given.begin() + count);
  types.insert(types.end(), given.begin(), given.begin() + count);
  types.insert(types.end(), given.begin(), given.end());
  types.insert(types.end(), {hop::f64(), hop::f64()});
  return hop::flat::trace(update, types);
}

struct Schedule {
  int steps;
  /// The first learning rate. It falls in a straight line toward 0.
  double rate;
};

/// Improves `parameters`, the first arguments of `loss`; `nextData` gives the
/// others for each step. Returns the loss, averaged over the last few steps.
inline double train(const hop::Function &loss, Arrays &parameters,
                    const std::function<Arrays()> &nextData, Schedule schedule,
                    const hop::Target &target) {
  hop::Executable update =
      compile(adamStep(loss, std::ssize(parameters)), target);
  Arrays state = parameters;
  for (size_t i = 0; i < 2 * parameters.size(); ++i)
    state.push_back(hop::Array::zeros(state[i].type()));

  auto start = std::chrono::steady_clock::now();
  double recentLoss = 0;
  for (int step = 1; step <= schedule.steps; ++step) {
    double rate = schedule.rate * (schedule.steps - step + 1) / schedule.steps;
    std::ranges::copy(nextData(), std::back_inserter(state));
    state.insert(state.end(),
                 {hop::Array::scalar(rate), hop::Array::scalar<double>(step)});
    state = update.call(state);
    recentLoss +=
        (state.back().item<double>() - recentLoss) / std::min(step, 10);
    state.pop_back();
    std::chrono::duration<double> time =
        std::chrono::steady_clock::now() - start;
    showProgress(step, schedule.steps, recentLoss, time.count());
  }
  std::copy_n(state.begin(), parameters.size(), parameters.begin());
  return recentLoss;
}

#endif // HOP_EXAMPLES_ADAM_H
