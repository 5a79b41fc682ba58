//===- Convolutions.h - Convolutions along any number of axes ---*- C++ -*-===//

#ifndef HOP_API_OPS_CONVOLUTIONS_H
#define HOP_API_OPS_CONVOLUTIONS_H

#include "hop/ops.h"

namespace hop::tracer {

/// `conv1d`, with `numSpatial` axes in place of the last.
Tensor convolve(const Tensor &x, const Tensor &kernel, int64_t numSpatial,
                const ConvOptions &options);
/// The same for `convTranspose1d`.
Tensor convolveTransposed(const Tensor &x, const Tensor &kernel,
                          int64_t numSpatial, const ConvOptions &options,
                          const Shape &outputPadding);

} // namespace hop::tracer

#endif // HOP_API_OPS_CONVOLUTIONS_H
