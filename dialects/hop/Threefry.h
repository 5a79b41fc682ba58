//===- Threefry.h - The cipher behind random numbers ------------*- C++ -*-===//

#ifndef HOP_DIALECTS_HOP_THREEFRY_H
#define HOP_DIALECTS_HOP_THREEFRY_H

#include <array>
#include <cstdint>

namespace mlir::hop {

/// Threefry-2x32-20, of Salmon, Moraes, Dror and Shaw, "Parallel random
/// numbers: as easy as 1, 2, 3" (2011). A `Word` is 32 bits, or code that
/// computes them.
template <typename Word>
std::array<Word, 2> threefry(std::array<Word, 2> key,
                             std::array<Word, 2> counter) {
  constexpr std::array<uint32_t, 8> kRotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kParity = 0x1BD11BDA, kRounds = 20;
  std::array<Word, 3> schedule{key[0], key[1], key[0] ^ key[1] ^ kParity};
  Word left = counter[0] + key[0], right = counter[1] + key[1];
  for (uint32_t round = 1; round <= kRounds; ++round) {
    uint32_t distance = kRotations[(round - 1) % 8];
    left = left + right;
    right = ((right << distance) | (right >> (32 - distance))) ^ left;
    if (round % 4 != 0)
      continue;
    uint32_t injection = round / 4;
    left = left + schedule[injection % 3];
    right = right + (schedule[(injection + 1) % 3] + injection);
  }
  return {left, right};
}

} // namespace mlir::hop

#endif // HOP_DIALECTS_HOP_THREEFRY_H
