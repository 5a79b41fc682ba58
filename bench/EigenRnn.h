//===- EigenRnn.h - A tanh RNN and its gradient, by hand --------*- C++ -*-===//

#ifndef HOP_BENCH_EIGENRNN_H
#define HOP_BENCH_EIGENRNN_H

#include <vector>

namespace hop::bench {

/// `h = tanh(h @ wh + x @ wx + b)`. All arrays are row-major.
struct RnnData {
  static constexpr int kSteps = 512, kBatch = 16, kHidden = 128;
  std::vector<float> wx, wh, b, h0, xs;
};

/// Threads take equal shares of the batch, and keep their memory between calls.
class EigenRnn {
public:
  /// With `hoists`, the products that do not read the state are made for all
  /// steps at once, as an expert would; without, inside the loop as written.
  EigenRnn(const RnnData &inputs, int threads, bool hoists);

  /// Fills `ys`.
  void forward();
  /// Fills `ys` and `gradients`, and gives the loss `sum(ys * dys)`.
  float train(const std::vector<float> &dys);

  std::vector<float> ys;
  RnnData gradients;

private:
  struct Share {
    int first = 0, rows = 0;
    /// The share's rows of all steps, side by side.
    std::vector<float> xs, states, deltas;
    RnnData gradients;
    float loss = 0;
  };

  void forward(Share &share);
  void backward(Share &share, const std::vector<float> &dys);
  template <typename Work>
  void forEachShare(Work work);

  const RnnData &inputs;
  bool hoists;
  std::vector<Share> shares;
};

} // namespace hop::bench

#endif // HOP_BENCH_EIGENRNN_H
