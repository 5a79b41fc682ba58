//===- LeakTest.cpp - A long-lived process does not grow ------------------===//
//
// LeakSanitizer sees only what is unreachable at the end. These also see a
// cache that grows, and code that stays mapped.
//
//===----------------------------------------------------------------------===//

#include "test/support/TargetTest.h"

#include <fstream>
#include <malloc.h>

/// Null without a sanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();

namespace hop::test {

static int64_t heapBytes() {
  if (__sanitizer_get_current_allocated_bytes)
    return __sanitizer_get_current_allocated_bytes();
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

static int64_t codeBytes() {
  std::ifstream maps("/proc/self/maps");
  int64_t bytes = 0, start = 0, end = 0;
  char dash = 0;
  for (std::string rest;
       std::getline(maps >> std::hex >> start >> dash >> end >> std::ws, rest);)
    bytes += rest[2] == 'x' ? end - start : 0;
  return bytes;
}

/// Repeats `work` after a tenth as many rounds have filled any pools.
static void expectNoGrowth(int rounds, const std::function<void(int)> &work) {
  for (int round = 0; round != rounds / 10; ++round)
    work(rounds + round);
  int64_t heap = heapBytes(), code = codeBytes();
  ASSERT_GT(heap, 0);
  ASSERT_GT(code, 0);
  for (int round = 0; round != rounds; ++round)
    work(round);
  // Less than the smallest allocation in each round.
  EXPECT_LT(heapBytes() - heap, 16 * rounds);
  EXPECT_EQ(codeBytes(), code);
}

TEST(Leaks, NoneInCalls) {
  Executable executable =
      compile(valueAndGrad(loadProgram("while_power")), Target::cpu())
          .withCancelToken(CancelToken());
  expectNoGrowth(100'000, [&](int round) {
    EXPECT_EQ(executable.call<2>(3.0, 1.0, 20.0)[0].item<double>(), 27);
    if (round % 100 == 0) {
      EXPECT_THROW(executable.call<2>(3.0), Error);
    }
  });
}

TEST(Leaks, NoneInCompiles) {
  expectNoGrowth(1000, [](int round) {
    auto scale = [&](In x) { return x * round; };
    Executable slope = compile(grad(trace(scale, f64())), Target::cpu());
    EXPECT_EQ(slope.call<1>(1.0)[0].item<double>(), round);
  });
}

} // namespace hop::test
