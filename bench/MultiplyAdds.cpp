//===- MultiplyAdds.cpp - Keeps a core's vector units busy ----------------===//
//
// peak.py compiles this for the host and times it.
//
//===----------------------------------------------------------------------===//

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
constexpr int kChains = 12;

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));

/// Gives the number of floating-point operations that it made.
extern "C" double runMultiplyAdds(int rounds) {
  volatile float opaque = 0.5F;
  Vector chains[kChains];
  for (Vector &chain : chains)
    chain = Vector{} + opaque;
  Vector factor = Vector{} + opaque;
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
    for (Vector &chain : chains)
      chain = chain * factor + factor;
  }
  Vector total = {};
  for (const Vector &chain : chains)
    total += chain;
  for (int lane = 0; lane < kLanes; ++lane)
    opaque = total[lane];
  return 2.0 * kLanes * kChains * rounds;
}
