//===- Random.h - Choices that a seed fixes on every platform ---*- C++ -*-===//

#ifndef HOP_TEST_RANDOM_RANDOM_H
#define HOP_TEST_RANDOM_RANDOM_H

#include <cstdint>
#include <vector>

namespace hop::test {

/// SplitMix64. The standard distributions differ from library to library.
class Random {
public:
  explicit Random(uint64_t seed) : state(seed) {}

  uint64_t next() {
    uint64_t bits = state += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  /// In [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }
  /// In [low, high].
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(next() % (high - low + 1));
  }

  template <typename T>
  T oneOf(const std::vector<T> &options) {
    return options[next() % options.size()];
  }
  template <typename T>
  T oneOf(std::initializer_list<T> options) {
    return options.begin()[next() % options.size()];
  }

private:
  uint64_t state;
};

} // namespace hop::test

#endif // HOP_TEST_RANDOM_RANDOM_H
