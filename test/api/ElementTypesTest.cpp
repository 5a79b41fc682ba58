//===- ElementTypesTest.cpp - Narrow, unsigned and complex data in C++ ----===//

#include "test/support/TargetTest.h"

namespace hop::test {

using namespace std::complex_literals;

HOP_TARGET_SUITE(ElementTypes);

TEST_P(ElementTypes, PassAsVectorsAndNumbers) {
  auto body = [](In z, In scale, In bytes, In mask) {
    return Tensors{z * scale + 1i, (bytes >> 1) & mask, sum(bytes)};
  };
  Executable run = compile(trace(body, c64({dynamic}), c64(),
                                 Type{DType::U8, {2}}, Type{DType::U8, {}}));
  std::vector<std::complex<float>> z{1.0F + 2.0iF, -3.0F};
  std::vector<uint8_t> bytes{255, 130};
  auto [product, masked, total] = run.call<3>(z, 2i, bytes, 0xF0U);
  EXPECT_THAT(product.values<std::complex<float>>(),
              testing::ElementsAre(-4.0F + 3.0iF, -5.0iF));
  EXPECT_THAT(masked.values<uint8_t>(), testing::ElementsAre(0x70, 0x40));
  EXPECT_EQ(total.item<uint64_t>(), 385U);
  EXPECT_THAT([&] { run.call<3>(z, 2i, bytes, 256); },
              failsWith("expected tensor<ui8>"));
  EXPECT_THAT([&] { run.call<3>(z, 2i, bytes, 1i); },
              failsWith("expected tensor<ui8>"));
}

TEST_P(ElementTypes, NarrowFloatsMultiplyInF32) {
  // In bf16, 256 + 1 is 256.
  std::vector<BFloat16> w{BFloat16(256), BFloat16(1), BFloat16(1)};
  std::vector<Float16> x(3, Float16(1));
  auto product = [](In w, In x) { return matmul(w, x); };
  auto [total] = compile(trace(product, bf16({3}), f16({3}))).call<1>(w, x);
  EXPECT_EQ(total.item<float>(), 258);
}

TEST(ElementTypesOfArrays, AreVisited) {
  auto width = []<typename T>(T) { return sizeof(T); };
  for (const auto &row : detail::kDTypes)
    EXPECT_EQ(visitAnyDType(row.dtype, width), bytesOf(row.dtype));
  EXPECT_THAT([&] { visitDType(DType::C64, width); },
              failsWith("use visitAnyDType"));
}

} // namespace hop::test
