//===- RandomTest.cpp - Keys and draws ------------------------------------===//

#include "test/support/TargetTest.h"

namespace hop::test {

HOP_TARGET_SUITE(RandomNumbers);

/// The known answers for 2x32 with 20 rounds, from Random123's kat_vectors.
TEST_P(RandomNumbers, ThreefryGivesThePublishedVectors) {
  Array keys = Array::of<uint64_t>({0, ~0ULL, 0x13198a2e03707344});
  Array counters = Array::of<uint64_t>({0, ~0ULL, 0x243f6a8885a308d3});
  auto cipher = [](In key, In counter) { return threefry(key, counter); };
  auto results = compile(trace(cipher, keys.type(), counters.type()))
                     .call<1>(keys, counters);
  EXPECT_THAT(results[0].values<uint64_t>(),
              testing::ElementsAre(0x6b20015999ba4efe, 0x1cb996fcbb002be7,
                                   0xc4923a9c483df7a0));
}

/// The numbers are those that JAX gives for the seed 42.
TEST_P(RandomNumbers, SplitsAndDraws) {
  auto draw = [](In seed) {
    Tensor key = random::key(seed);
    auto [first, second] = random::split<2>(random::keyData(key));
    return Tensors{first, second, random::normal(key, {2}, DType::F32)};
  };
  Arrays results = evaluate(draw, integer(42));
  EXPECT_THAT(results[0].values<uint32_t>(),
              testing::ElementsAre(1832780943, 270669613));
  EXPECT_THAT(results[1].values<uint32_t>(),
              testing::ElementsAre(64467757, 2916123636));
  EXPECT_THAT(results[2].values<float>(),
              testing::Pointwise(testing::FloatNear(1e-6),
                                 {-0.02830462F, 0.46713185F}));
}

} // namespace hop::test
