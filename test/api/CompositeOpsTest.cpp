//===- CompositeOpsTest.cpp - Sorting, transforms and decompositions ------===//
//
// The Python tests compare these ops with NumPy at many sizes. These check the
// defaults and the options that only C++ has.
//
//===----------------------------------------------------------------------===//

#include "test/support/TargetTest.h"

namespace hop::test {
namespace {

HOP_TARGET_SUITE(CompositeOps);

TEST_P(CompositeOps, OrderElements) {
  auto run = [](In x) {
    return Tensors{sort(x), topK(x, 2).first, median(x),
                   astype(searchSorted(sort(x), x), DType::F64),
                   cummin(x, {.reverse = true, .includeInitial = true})};
  };
  EXPECT_THAT(evaluate(run, reals({3, 1, 4, 2})),
              areClose({reals({1, 2, 3, 4}), reals({4, 3}), real(2.5),
                        reals({2, 0, 3, 1}), reals({1, 1, 2, 2, INFINITY})}));
}

TEST_P(CompositeOps, SlideWindows) {
  auto run = [](In x) {
    return Tensors{pad(x, {{2, 1}}, PadMode::Reflect), dilate(x, {2}, -1),
                   maxPool(x, {2}), avgPool(x, {3}, {.stride = {1}}),
                   irfft(rfft(x) * 2)};
  };
  EXPECT_THAT(
      evaluate(run, reals({3, 1, 5, 0})),
      areClose({reals({5, 1, 3, 1, 5, 0, 5}), reals({3, -1, 1, -1, 5, -1, 0}),
                reals({3, 5}), reals({3, 2}), reals({6, 2, 10, 0})}));
}

TEST_P(CompositeOps, DecomposeMatrices) {
  auto run = [](In x) {
    Tensor a = reshape(x, {2, 2});
    return Tensors{eigh(a).values, svd(a).values, qr(a).r[0], det(a),
                   vectorNorm(a[0])};
  };
  Array x = reals({3, 4, 4, -3});
  EXPECT_THAT(evaluate(run, x), areClose({reals({-5, 5}), reals({5, 5}),
                                          reals({-5, 0}), real(-25), real(5)}));
  checkGradients(run, reals({3, 1, 4, 2}));
}

} // namespace
} // namespace hop::test
