//===- Logarithms.cpp - Logarithms of probabilities -----------------------===//

#include "api/special/Numerics.h"
#include "hop/special.h"

namespace hop {

using namespace numerics;

Tensor logit(const Operand &p) {
  auto formula = [](const Tensors &in) {
    // log(p / (1 - p)) would lose every digit near a half.
    Tensor isLow = in[0] < 0.5, smaller = where(isLow, in[0], 1 - in[0]);
    Tensor size =
        where(smaller < 0, NAN, log1p((1 - 2 * smaller) / abs(smaller)));
    return where(isLow, -size, size);
  };
  auto slopes = [](const Tensors &in, const Tensor &) {
    return Tensors{1 / (in[0] * (1 - in[0]))};
  };
  return evaluate("logit", {p}, DType::F32, [&](const Tensors &in) {
    return withSlopes(in, formula, slopes);
  });
}

/// `y`, but `harmless` where `x` is 0 and a logarithm with a `pole` is not
/// finite.
static Tensor avoidPole(const Tensor &x, const Tensor &y, double pole,
                        double harmless) {
  return where((x == 0) & ((y <= pole) | isinf(y)), harmless, y);
}

Tensor xlogy(const Operand &x, const Operand &y) {
  return evaluate("xlogy", {x, y}, DType::F32, [](const Tensors &in) {
    return in[0] * log(avoidPole(in[0], in[1], 0, 1));
  });
}

Tensor xlog1py(const Operand &x, const Operand &y) {
  return evaluate("xlog1py", {x, y}, DType::F32, [](const Tensors &in) {
    return in[0] * log1p(avoidPole(in[0], in[1], -1, 0));
  });
}

} // namespace hop
