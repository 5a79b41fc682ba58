//===- Threefry.cpp - The random generator as integer code ----------------===//

#include "dialects/hop/Threefry.h"
#include "backends/common/math/Expansions.h"
#include "backends/common/math/Word.h"

namespace mlir::hop {

Value expandThreefry(ImplicitLocOpBuilder &b, Value key, Value counter) {
  auto halves = [&](Value both) {
    Word wide{&b, both};
    return std::array{(wide >> 32).resize(32), wide.resize(32)};
  };
  auto [high, low] = threefry(halves(key), halves(counter));
  return ((high.resize(64) << 32) | low.resize(64)).value;
}

} // namespace mlir::hop
