//===- FlushDenormals.h - The floating-point mode of a call -----*- C++ -*-===//

#ifndef HOP_RUNTIME_FLUSHDENORMALS_H
#define HOP_RUNTIME_FLUSHDENORMALS_H

#include <cstdint>

namespace mlir::hop {

/// While it lives, this thread rounds to nearest, traps on nothing and treats
/// denormals as zero: a decaying state would otherwise run many times slower.
class FlushDenormals {
public:
  /// With `flushes` false, it has the mode in which a process starts.
  explicit FlushDenormals(bool flushes = true);
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals &) = delete;
  FlushDenormals &operator=(const FlushDenormals &) = delete;

private:
  uint64_t callersMode;
};

} // namespace mlir::hop

#endif // HOP_RUNTIME_FLUSHDENORMALS_H
