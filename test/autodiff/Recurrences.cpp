//===- Recurrences.cpp - Loops and branches to differentiate --------------===//

#include "test/autodiff/Recurrences.h"

#include <map>

namespace hop::test {

using T = const Tensor &;
using Step = std::function<Tensor(T state, T x)>;
using Update = std::function<Tensor(T state)>;
using Model = std::function<Tensors(T w, T h0, T xs)>;

/// Gives the last state and all the states.
static Tensors unroll(T h0, T xs, const Step &step,
                      const ScanOptions &options = {}) {
  auto body = [&](T h, T x) {
    Tensor next = step(h, x);
    return std::pair{next, next};
  };
  auto [last, all] = scan(h0, xs, body, options);
  return {last, all};
}

static Tensor isUp(T x) { return x[{0, 0}] > 0; }

/// Takes 0 to 3 trips, as `x` says.
static Tensor repeat(T x, T init, const Update &update) {
  Tensor trips = astype(2 * (x[{0, 1}] + 1), DType::I64);
  return whileLoop(
             std::pair{trips, init}, [](const auto &s) { return s.first > 0; },
             [&](const auto &s) {
               return std::pair{s.first - 1, update(s.second)};
             })
      .second;
}

static Tensor maybe(T predicate, T h, const Update &update) {
  return cond(predicate, [&] { return update(h); }, [&] { return h; });
}

static std::map<std::string, Model> makeScans() {
  auto cell = [](Tensor (*activation)(const Operand &), bool reverse) {
    return [=](T w, T h0, T xs) {
      auto step = [&](T h, T x) { return activation(0.3 * matmul(h, w) + x); };
      return unroll(h0, xs, step, {.reverse = reverse});
    };
  };
  return {
      {"SigmoidCell", cell(sigmoid, false)},
      {"ReversedExpCell", cell(exp, true)},
      {"Lstm",
       [](T w, T h0, T xs) {
         auto step = [&](const auto &state, T x) {
           Tensor z = matmul(state.first, concatenate({w, -w, w * w, w}, 1)) +
                      concatenate({x, x, -x, x * x}, 1);
           auto [i, f, g, o] = split<4>(z, 1);
           Tensor c = sigmoid(f) * state.second + sigmoid(i) * tanh(g);
           Tensor h = sigmoid(o) * tanh(c);
           return std::pair{std::pair{h, c}, h};
         };
         return Tensors{scan(std::pair{h0, h0}, xs, step).second};
       }},
      {"CapturedCarry",
       [](T w, T, T xs) {
         return unroll(w, xs, [&](T h, T x) { return sin(matmul(h, w) * x); });
       }},
      // The gradient reaches the last carry only on the third time round.
      {"RotatedCarries",
       [](T w, T h0, T xs) {
         auto step = [&](const Tensors &c, T x) {
           return std::pair{Tensors{c[1] * x, sin(c[2]), c[0] + w}, none};
         };
         Tensor zero = zerosLike(h0);
         return Tensors{scan(Tensors{zero, h0, zero}, xs, step).first[0]};
       }},
      {"ReversedCounter",
       [](T w, T h0, T xs) {
         auto step = [&](const auto &c, T x) {
           return std::pair{
               std::pair{c.first - 2, sin(c.second * w) * c.first + x}, none};
         };
         Tensor start = astype(3, DType::I32);
         return Tensors{scan(std::pair{start, h0}, xs, step, {.reverse = true})
                            .first.second};
       }},
      {"TwoDirections",
       [](T w, T h0, T xs) {
         auto step = [&](T h, T x) { return tanh(matmul(h, w) + x); };
         Tensor first = unroll(h0, xs, step)[1];
         return unroll(h0, first, step, {.reverse = true});
       }},
      {"ScanInScan",
       [](T w, T h0, T xs) {
         return unroll(h0, xs, [&](T outer, T x) {
           Tensors inner = unroll(
               outer, xs, [&](T h, T y) { return sin(matmul(h, w) + x * y); });
           return tanh(matmul(inner[0], sum(inner[1], 0)));
         });
       }},
      {"Segments",
       [](T w, T h0, T xs) {
         auto step = [&](T h, T x) { return sin(matmul(h, w) + x); };
         Tensors r = unroll(h0, xs, step, {.checkpoint = 2});
         return Tensors{sum(r[1] * xs, 0), r[1]};
       }},
  };
}

static std::map<std::string, Model> makeBuffers() {
  // Each step writes the row of the buffer that its input picks.
  auto fill = [](const std::function<Tensor(T rows, T at, T x, T w)> &write) {
    return [=](T w, T h0, T xs) {
      auto step = [&](T rows, T x) {
        Tensor at = astype(5 * (x[{1, 1}] + 1), DType::I64);
        return std::pair{write(rows, at, x, w), none};
      };
      return Tensors{scan(broadcastTo(h0, {8, 2, 2}), xs, step).first};
    };
  };
  auto put = [](T rows, T at, T row) {
    return dynamicUpdateSlice(rows, expandDims(row, 0), {at, 0, 0});
  };
  return {
      {"BufferReadByRow", fill([=](T rows, T at, T x, T w) {
         return put(rows, at, sin(matmul(rows[at - 1], w) + x));
       })},
      {"BufferInWhile",
       [=](T w, T h0, T) {
         return Tensors{repeat(abs(w), broadcastTo(h0, {8, 2, 2}), [&](T rows) {
           Tensor row = sum(sin(rows * w), 0);
           Tensor at = astype(abs(row[{0, 1}]), DType::I64);
           return maybe(isUp(row), put(rows, at, row),
                        [&](T current) { return put(current, at + 2, -row); });
         })};
       }},
      {"BufferReadWhole", fill([=](T rows, T at, T x, T w) {
         Tensor once = put(rows, at, sum(sin(rows * x), 0));
         return maybe(isUp(x), once, [&](T current) {
           return put(current, at - 2, mean(current * current, 0) * w);
         });
       })},
  };
}

static std::map<std::string, Model> makeConds() {
  return {
      {"CondWithSeveralResults",
       [](T w, T h0, T xs) {
         return unroll(h0, xs, [&](T h, T x) {
           Tensors r = cond(
               isUp(x), [&] { return Tensors{sin(matmul(h, w)), x, h}; },
               [&] { return Tensors{w, cos(matmul(x, h)), h * x}; });
           return r[0] * r[1] + r[2];
         });
       }},
      {"BothBranchesReturnOperands",
       [](T w, T h0, T xs) {
         return unroll(h0, xs, [&](T h, T x) {
           return cond(isUp(x), [&] { return h; }, [&] { return w; }) * x;
         });
       }},
      {"CondInCondInScanInScan",
       [](T w, T h0, T xs) {
         return unroll(h0, xs, [&](T outer, T x) {
           auto step = [&](T h, T y) {
             return maybe(isUp(y), h, [&](T a) {
               return maybe(!isUp(x), sin(matmul(a, w)),
                            [&](T b) { return sin(matmul(b, x)); });
             });
           };
           return cos(unroll(outer, xs, step)[0]);
         });
       }},
      {"ScanInCondInScan",
       [](T w, T h0, T xs) {
         return unroll(h0, xs, [&](T outer, T x) {
           return sin(maybe(isUp(x), outer + x, [&](T start) {
             return unroll(start, xs,
                           [&](T h, T y) { return sin(matmul(h, w) + y); })[0];
           }));
         });
       }},
  };
}

static std::map<std::string, Model> makeWhileLoops() {
  auto layer = [](T w, T x) {
    return [=](T h) { return sin(matmul(h, w) + x); };
  };
  return {
      {"WhileInScan",
       [=](T w, T h0, T xs) {
         return unroll(h0, xs,
                       [&](T h, T x) { return repeat(x, h, layer(w, x)); });
       }},
      {"ScanInWhile",
       [=](T w, T h0, T xs) {
         return Tensors{repeat(abs(w), h0, [&](T start) {
           return unroll(start, xs,
                         [&](T h, T x) { return layer(w, x)(h); })[0];
         })};
       }},
      {"WhileInWhile",
       [=](T w, T h0, T) {
         return Tensors{repeat(abs(w), h0, [&](T h) {
           return cos(3 * repeat(h, h, layer(w, h0)));
         })};
       }},
      {"CondInWhileInCond",
       [=](T w, T h0, T) {
         return Tensors{sin(maybe(isUp(w * w), h0, [&](T start) {
           return repeat(abs(w), start,
                         [&](T h) { return -maybe(isUp(h), h, layer(w, h0)); });
         }))};
       }},
      {"WhileInCondInSegments",
       [=](T w, T h0, T xs) {
         auto step = [&](T h, T x) {
           return maybe(isUp(x), h * x,
                        [&](T start) { return repeat(x, start, layer(w, x)); });
         };
         return unroll(h0, xs, step, {.checkpoint = automatic});
       }},
  };
}

static const std::map<std::string, Model> &getModels() {
  static const auto models = [] {
    std::map<std::string, Model> all;
    for (auto *make : {makeScans, makeBuffers, makeConds, makeWhileLoops})
      all.merge(make());
    return all;
  }();
  return models;
}

Function traceRecurrence(const std::string &name) {
  return trace(getModels().at(name), f64({2, 2}), f64({2, 2}),
               f64({dynamic, 2, 2}));
}

std::vector<std::string> recurrenceNames() {
  std::vector<std::string> names;
  for (const auto &[name, model] : getModels())
    names.push_back(name);
  return names;
}

Arrays recurrenceArguments(int64_t length) {
  // The first row of each input decides a branch and a trip count, so these
  // make sure that both branches and several counts, 0 among them, occur.
  constexpr std::array<std::array<double, 2>, 5> kDeciders{
      {{0.4, 0.7}, {-0.3, -0.8}, {0.6, -0.2}, {0.2, -0.9}, {-0.7, 0.3}}};
  Array xs = randomArray(f64({length, 2, 2}), 3);
  for (int64_t step = 0; step < length; ++step)
    std::ranges::copy(kDeciders[step % kDeciders.size()],
                      xs.mutableValues<double>().begin() + 4 * step);
  return {reals({0.5, -0.8, 0.3, 0.9}, {2, 2}),
          reals({0.2, 0.6, -0.4, 0.7}, {2, 2}), xs};
}

} // namespace hop::test
