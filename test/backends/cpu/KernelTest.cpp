//===- KernelTest.cpp - Tiles, tails and threads, at awkward sizes --------===//

#include "hop/explain.h"
#include "hop/windows.h"
#include "test/support/Setting.h"
#include "test/support/TargetTest.h"

#include <numeric>
#include <regex>

namespace hop::test {
namespace {

struct Machine {
  /// One of LLVM's CPUs, or null for the host.
  const char *cpu;
  unsigned threads;
  /// Instructions of `cpu` that the host does not have, or null.
  const char *missing = nullptr;
};

/// It asks the host rather than Hop, so that no fault of Hop's can skip a test.
std::vector<Machine> listMachines() {
#ifdef __x86_64__
  const char *missing = !__builtin_cpu_supports("avx2")   ? "AVX2"
                        : !__builtin_cpu_supports("fma")  ? "FMA"
                        : !__builtin_cpu_supports("bmi2") ? "BMI2"
                                                          : nullptr;
  return {{nullptr, 2}, {"haswell", 3, missing}, {"x86-64", 1}};
#else
  return {{nullptr, 2}, {nullptr, 3}, {nullptr, 1}};
#endif
}

class CpuKernel : public testing::TestWithParam<Machine> {
protected:
  void SetUp() override {
    const Machine &machine = GetParam();
    if (machine.missing)
      GTEST_SKIP() << "code for " << machine.cpu << " needs " << machine.missing
                   << ", which this machine lacks";
    std::optional<Setting> cpu;
    if (machine.cpu)
      cpu.emplace("HOP_CPU", machine.cpu);
    target = Target::cpu(machine.threads);
  }

  void check(const Function &function, int64_t extent = 3) const {
    Arrays arguments = randomArrays(function.argumentTypes(), extent);
    EXPECT_THAT(
        compile(function, *target).call(arguments),
        areClose(compile(function, Target::interpreter()).call(arguments),
                 2e-4))
        << function;
  }

  std::optional<Target> target;
};

INSTANTIATE_TEST_SUITE_P(, CpuKernel, testing::ValuesIn(listMachines()),
                         [](const auto &info) {
                           return std::to_string(info.param.threads) +
                                  "threads";
                         });

TEST_P(CpuKernel, ProductsOfEveryOrientation) {
  auto products = [](const Tensor &a, const Tensor &b, const Tensor &at,
                     const Tensor &bt) {
    return Tensors{matmul(a, b), matmul(transpose(at), b),
                   matmul(a, transpose(bt)),
                   matmul(transpose(at), transpose(bt))};
  };
  for (auto [m, k, n] : {std::array<int64_t, 3>{1, 37, 131},
                         {13, 5, 1},
                         {3, 3, 3},
                         {7, 0, 9},
                         {9, 70, 50},
                         {150, 67, 256}})
    check(trace(products, f32({m, k}), f32({k, n}), f32({k, m}), f32({n, k})));
  check(
      trace(products, f64({11, 9}), f64({9, 29}), f64({9, 11}), f64({29, 9})));
}

TEST_P(CpuKernel, ProductsWhoseFactorsAreBothInPanels) {
  auto product = [](const Tensor &x, const Tensor &dy) {
    Tensor dw = sum(matmul(moveAxis(x, 1, 2), dy), 0);
    return Tensors{dw, transpose(matmul(transpose(x[0]), dy[0]))};
  };
  check(trace(product, f32({1, 390, 70}), f32({1, 390, 277})));
  check(trace(product, f32({dynamic, 5, 64}), f32({dynamic, 5, 256})));
}

/// Where the host has AVX512-BF16, these take their terms in pairs.
TEST_P(CpuKernel, ProductsOfBFloat16) {
  auto products = [](const Tensor &a, const Tensor &b, const Tensor &at) {
    auto narrow = [](const Tensor &x) {
      return astype(astype(x, DType::BF16), DType::F32);
    };
    return Tensors{matmul(narrow(a), narrow(b)),
                   matmul(transpose(narrow(at)), narrow(b)),
                   matmul(flip(narrow(a), 1), narrow(b))};
  };
  for (auto [m, k, n] : {std::array<int64_t, 3>{67, 38, 81},
                         {64, 6, 6},
                         {64, 7, 18},
                         {dynamic, 4, 34}})
    check(trace(products, f32({m, k}), f32({k, n}), f32({k, m})), 11);
}

TEST_P(CpuKernel, PartsOfProductsAndConvolutions) {
  auto parts = [](const Tensor &x, const Tensor &kernel) {
    Tensor y = conv1d(x, kernel, {.stride = {2}, .dilation = {3}});
    Tensor z = tanh(matmul(transpose(x[0]), x[1]));
    return Tensors{y[{Slice{}, Slice{1, 3}, Slice{2, 9, 3}}],
                   y[{Slice{}, 4, Slice{4, 11}}], z[{Slice{3, 8}, 5}]};
  };
  check(trace(parts, f32({2, 3, 40}), f32({6, 3, 3})));
}

/// The channels stay last from the first convolution to the last.
TEST_P(CpuKernel, ChainsOfConvolutionsWithConstantKernels) {
  auto chain = [](const Tensor &x) {
    auto weights = [](const Shape &shape) {
      return constant(randomArray(f32(shape), 1));
    };
    Tensor a = conv2d(x, weights({24, 3, 2, 3}), {.stride = {1, 2}});
    a = relu(a + weights({24, 1, 1})) * weights({24, 1, 5});
    Tensor b =
        conv2d(a, weights({24, 1, 3, 2}),
               {.padding = {{1, 1}, {2, 0}}, .dilation = {1, 2}, .groups = 24});
    Tensor joined = concatenate({a + b, b[{Slice{}, Slice{4, 12}}]}, 1);
    Tensor c = conv2d(maxPool(joined, {2, 1}), weights({16, 32, 1, 1}));
    return Tensors{c, mean(b, -1)};
  };
  check(trace(chain, f32({2, 3, 5, 11})));
}

TEST_P(CpuKernel, SmallScansInBothDirectionsSideBySide) {
  auto layer = [](const Tensor &xs, const Tensor &w) {
    auto step = [&](const Tensor &h, const Tensor &x) {
      Tensor next = tanh(matmul(h, w) + x);
      return std::pair(next, next);
    };
    auto [last, up] = scan(xs[0], xs, step);
    auto [first, down] = scan(xs[1], xs, step, {.reverse = true});
    return Tensors{concatenate({up, down}, 1), down, last - first};
  };
  check(trace(layer, f32({9, 5}), f32({5, 5})));
}

/// These use each load of a weight for two steps.
TEST(CpuRecurrence, SkewedScansGiveThePlainLoopsAnswer) {
  auto cells = [](const Tensor &xs, const Tensor &hs, const Tensor &w) {
    auto gated = [&](const Tensor &h, const Tensor &x) {
      Tensor sums = matmul(h, w * 0.1) + x;
      Tensor gate = sigmoid(sums[{Slice{}, Slice{0, 100}}]);
      Tensor next = gate * h + tanh(sums[{Slice{}, Slice{100, 200}}]);
      return std::pair(next, sums);
    };
    auto turned = [&](const Tensor &h, const Tensor &x) {
      Tensor sums = matmul(transpose(w) * 0.1, h) * x;
      Tensor next = tanh(sums[Slice{100, 200}] - sums[Slice{0, 100}]);
      return std::pair(next, sum(next));
    };
    auto [first, stack] = scan(hs, xs, gated);
    auto [second, totals] = scan(hs[0], xs, turned, {.reverse = true});
    return Tensors{first, stack, second, totals};
  };
  Function function =
      trace(cells, f32({dynamic, 200}), f32({2, 100}), f32({100, 200}));
  EXPECT_THAT(explain(function, Target::cpu(1)),
              testing::ContainsRegex("two steps(.|\n)*two steps"));
  Executable fast = compile(function, Target::cpu(1));
  Executable plain = compile(function, Target::interpreter());
  for (int64_t steps : {0, 1, 2, 5}) {
    Arrays arguments = randomArrays(function.argumentTypes(), steps);
    EXPECT_THAT(fast.call(arguments), areClose(plain.call(arguments), 2e-4));
  }
}

/// The number of functions that `hop_run` may call.
size_t countStageFunctions(const Function &function) {
  std::string assembly = compile(function, Target::cpu(1)).assembly();
  std::regex label("\n(stage|product)[0-9]+:");
  return std::distance(
      std::sregex_iterator(assembly.begin(), assembly.end(), label), {});
}

TEST(CpuStages, LayersThatDifferInTheirWeightsShareAFunction) {
  auto layers = [](Tensor x) {
    for (int layer = 1; layer <= 5; ++layer) {
      std::vector<float> weights(1024);
      std::iota(weights.begin(), weights.end(), layer);
      x = matmul(x, constant(Array::of(weights, {32, 32})));
    }
    return x;
  };
  // The first layer has its own, since its input never changes.
  EXPECT_EQ(countStageFunctions(trace(layers, f32({2, 32}))), 2U);
}

TEST(CpuStages, ALoopOfSmallStagesCallsNothing) {
  auto loop = [](const Tensor &xs, const Tensor &w) {
    auto step = [&](const Tensor &h, const Tensor &x) {
      return std::pair(tanh(matmul(h, w) + x), h);
    };
    return scan(xs[0], xs, step);
  };
  EXPECT_EQ(countStageFunctions(trace(loop, f32({500, 6}), f32({6, 6}))), 0U);
}

TEST(CpuStages, ALoopOfOneLongExpressionCallsNothing) {
  auto loop = [](const Tensor &xs) {
    auto step = [](const Tensor &h, const Tensor &x) {
      Tensor next = x;
      for (int term = 0; term != 20; ++term)
        next = next * h + x;
      return std::pair(next, h);
    };
    return scan(xs[0], xs, step);
  };
  EXPECT_EQ(countStageFunctions(trace(loop, f32({500, 32}))), 0U);
}

TEST_P(CpuKernel, EachNumberOfRowsThatATileLeavesOver) {
  Function product =
      trace([](const Tensor &x, const Tensor &w) { return matmul(x, w); },
            f32({dynamic, 9}), f32({9, 32}));
  Executable fast = compile(product, *target);
  Executable plain = compile(product, Target::interpreter());
  for (int64_t rows = 0; rows <= 17; ++rows) {
    Arrays arguments = randomArrays(product.argumentTypes(), rows);
    EXPECT_THAT(fast.call(arguments), areClose(plain.call(arguments), 2e-4));
  }
}

TEST_P(CpuKernel, ProductsDoNotCallLibm) {
  Function product =
      trace([](const Tensor &x) { return matmul(x, x); }, f32({16, 16}));
  EXPECT_THAT(compile(product, *target).assembly(),
              testing::Not(testing::HasSubstr("fmaf")));
}

TEST_P(CpuKernel, WeightsWhoseColumnsFillNoWholeTiles) {
  auto program = [](const Tensor &w, const Tensor &h0, const Tensor &xs) {
    auto step = [&](const Tensor &h, const Tensor &x) {
      // The carry is both what the product reads and what it is added to.
      return std::pair{h + matmul(h, w * 0.01), matmul(x, transpose(w))};
    };
    return scan(h0, xs, step);
  };
  for (auto [rows, n] :
       {std::array<int64_t, 2>{1, 211}, {3, 130}, {4, 128}, {8, 208}, {7, 101}})
    check(trace(program, f32({n, n}), f32({rows, n}), f32({dynamic, rows, n})),
          70);
}

TEST_P(CpuKernel, LargeTransposes) {
  auto transposes = [](const Tensor &x, const Tensor &y) {
    return Tensors{transpose(sum(x, 0)), transpose(x[0]) + y * 2,
                   astype(astype(transpose(y), DType::BF16), DType::F32) + x[1],
                   transpose(y) > x[1]};
  };
  check(trace(transposes, f32({2, 139, 131}), f32({131, 139})));
  check(trace(transposes, f32({2, 3, 6001}), f32({6001, 3})));
  check(trace(transposes, f64({2, dynamic, 70}), f64({70, dynamic})), 45);
}

TEST_P(CpuKernel, ReductionsAlongEachAxis) {
  auto reductions = [](const Tensor &x) {
    return Tensors{sum(x, 0), max(x, 1),      sum(x * x, 2),
                   min(x),    sum(x, {0, 2}), any(x > 0.99, 2)};
  };
  for (const Shape &shape :
       {Shape{3, 19, 37}, Shape{33, 2, 16}, Shape{5, 70, 3}})
    check(trace(reductions, f32(shape)));
}

TEST_P(CpuKernel, LanesAlongAnExtentKnownOnlyAtRunTime) {
  auto program = [](const Tensor &x) {
    Tensor columns = transpose(x);
    return Tensors{tanh(columns), flip(x[{Slice{}, 1}]) * 2,
                   mean(columns * columns, 1), matmul(columns, x)};
  };
  Function function = trace(program, f32({dynamic, 3}));
  for (int64_t extent : {0, 1, 17, 30001})
    check(function, extent);
}

TEST_P(CpuKernel, InstancesAddUpTheirGradients) {
  auto loss = [](const Tensor &wx, const Tensor &wh, const Tensor &h0,
                 const Tensor &xs) {
    auto step = [&](const Tensor &h, const Tensor &x) {
      Tensor next = tanh(matmul(h, wh * 0.1) + matmul(x, wx * 0.1));
      return std::pair{next, sum(next * next)};
    };
    return mean(scan(h0, xs, step).second);
  };
  Function function = trace(loss, f32({20, 96}), f32({96, 96}), f32({6, 96}),
                            f32({dynamic, 6, 20}));
  check(valueAndGrad(function, {0, 1, 2, 3}), 203);
}

} // namespace
} // namespace hop::test
