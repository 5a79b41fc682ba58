//===- SkipViews.h - Views that hide what a stack is used for ---*- C++ -*-===//

#ifndef HOP_LIB_TRANSFORMS_UNSTACK_SKIPVIEWS_H
#define HOP_LIB_TRANSFORMS_UNSTACK_SKIPVIEWS_H

#include "dialects/hop/HopOps.h"

namespace mlir::hop {

/// Makes the reductions and slices of a flipped or reshaped `stack` read the
/// stack itself, where they can.
void skipViews(Value stack);

} // namespace mlir::hop

#endif // HOP_LIB_TRANSFORMS_UNSTACK_SKIPVIEWS_H
