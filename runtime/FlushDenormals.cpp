//===- FlushDenormals.cpp - The floating-point mode of a call -------------===//

#include "runtime/FlushDenormals.h"

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace mlir::hop {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFirstMode = _MM_MASK_MASK;
constexpr uint64_t kCallMode =
    _MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
uint64_t getMode() { return _mm_getcsr(); }
void setMode(uint64_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
constexpr uint64_t kFirstMode = 0;
constexpr uint64_t kCallMode = 1 << 24; // FPCR.FZ
uint64_t getMode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void setMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
// Elsewhere a call runs in its caller's mode.
constexpr uint64_t kFirstMode = 0, kCallMode = 0;
uint64_t getMode() { return 0; }
void setMode(uint64_t) {}
#endif

} // namespace

FlushDenormals::FlushDenormals(bool flushes) : callersMode(getMode()) {
  setMode(flushes ? kCallMode : kFirstMode);
}

FlushDenormals::~FlushDenormals() { setMode(callersMode); }

} // namespace mlir::hop
