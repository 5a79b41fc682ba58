//===- EigenRnn.cpp - A tanh RNN and its gradient, by hand ----------------===//

#include "bench/EigenRnn.h"

#include <Eigen/Core>
#include <thread>

namespace hop::bench {
namespace {

using Eigen::Index;
using Matrix =
    Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
constexpr Index kSteps = RnnData::kSteps, kBatch = RnnData::kBatch,
                kHidden = RnnData::kHidden;

Eigen::Map<Matrix> view(std::vector<float> &values) {
  return {values.data(), static_cast<Index>(values.size()) / kHidden, kHidden};
}

Eigen::Map<const Matrix> view(const std::vector<float> &values) {
  return {values.data(), static_cast<Index>(values.size()) / kHidden, kHidden};
}

} // namespace

EigenRnn::EigenRnn(const RnnData &inputs, int threads, bool hoists)
    : ys(inputs.xs.size()), gradients(inputs), inputs(inputs), hoists(hoists),
      shares(threads) {
  for (int i = 0; i < threads; ++i) {
    Share &share = shares[i];
    share.first = i * RnnData::kBatch / threads;
    share.rows = (i + 1) * RnnData::kBatch / threads - share.first;
    share.xs.resize(kSteps * share.rows * kHidden);
    share.deltas = share.xs;
    share.states.resize((kSteps + 1) * share.rows * kHidden);
    share.gradients = {inputs.wx, inputs.wh, inputs.b, {}, share.xs};
  }
}

template <typename Work>
void EigenRnn::forEachShare(Work work) {
  std::vector<std::jthread> workers;
  for (size_t i = 1; i < shares.size(); ++i)
    workers.emplace_back([&, i] { work(shares[i]); });
  work(shares.front());
}

void EigenRnn::forward(Share &share) {
  Index rows = share.rows;
  auto states = view(share.states);
  auto input = [&](Index t) {
    return view(inputs.xs).middleRows(t * kBatch + share.first, rows);
  };
  states.topRows(rows) = view(inputs.h0).middleRows(share.first, rows);
  if (hoists) {
    for (Index t = 0; t < kSteps; ++t)
      view(share.xs).middleRows(t * rows, rows) = input(t);
    states.bottomRows(kSteps * rows).noalias() =
        view(share.xs) * view(inputs.wx);
  }
  for (Index t = 0; t < kSteps; ++t) {
    auto next = states.middleRows((t + 1) * rows, rows);
    if (!hoists)
      next.noalias() = input(t) * view(inputs.wx);
    next.noalias() += states.middleRows(t * rows, rows) * view(inputs.wh);
    next = (next.rowwise() + view(inputs.b).row(0)).array().tanh();
    view(ys).middleRows(t * kBatch + share.first, rows) = next;
  }
}

void EigenRnn::backward(Share &share, const std::vector<float> &dys) {
  Index rows = share.rows;
  auto states = view(share.states), deltas = view(share.deltas);
  auto dwx = view(share.gradients.wx), dwh = view(share.gradients.wh);
  auto dh = view(gradients.h0).middleRows(share.first, rows);
  auto step = [&](auto &&all, Index t) {
    return all.middleRows(t * kBatch + share.first, rows);
  };
  dh.setZero();
  dwx.setZero();
  dwh.setZero();
  share.loss = 0;
  for (Index t = kSteps - 1; t >= 0; --t) {
    auto y = states.middleRows((t + 1) * rows, rows).array();
    auto delta = deltas.middleRows(t * rows, rows);
    share.loss += (y * step(view(dys), t).array()).sum();
    delta = (dh + step(view(dys), t)).array() * (1 - y * y);
    dh.noalias() = delta * view(inputs.wh).transpose();
    if (hoists)
      continue;
    step(view(gradients.xs), t).noalias() = delta * view(inputs.wx).transpose();
    dwx.noalias() += step(view(inputs.xs), t).transpose() * delta;
    dwh.noalias() += states.middleRows(t * rows, rows).transpose() * delta;
  }
  view(share.gradients.b) = deltas.colwise().sum();
  if (!hoists)
    return;
  dwx.noalias() = view(share.xs).transpose() * deltas;
  dwh.noalias() = states.topRows(kSteps * rows).transpose() * deltas;
  auto dxs = view(share.gradients.xs);
  dxs.noalias() = deltas * view(inputs.wx).transpose();
  for (Index t = 0; t < kSteps; ++t)
    step(view(gradients.xs), t) = dxs.middleRows(t * rows, rows);
}

void EigenRnn::forward() {
  forEachShare([&](Share &share) { forward(share); });
}

float EigenRnn::train(const std::vector<float> &dys) {
  forEachShare([&](Share &share) {
    forward(share);
    backward(share, dys);
  });
  float loss = 0;
  for (auto weight : {&RnnData::wx, &RnnData::wh, &RnnData::b}) {
    view(gradients.*weight).setZero();
    for (const Share &share : shares)
      view(gradients.*weight) += view(share.gradients.*weight);
  }
  for (const Share &share : shares)
    loss += share.loss;
  return loss;
}

} // namespace hop::bench
