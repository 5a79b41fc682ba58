//===- Precompute.h - Work on large constants alone -------------*- C++ -*-===//
//
// Large constants are hidden arguments, so no pass folds them. Their folding is
// done here instead, by compiled code:
//
//   %narrow = arith.truncf %table      ->   hop.gather %narrow_table[%i]
//   hop.gather %narrow[%i]
//
//===----------------------------------------------------------------------===//

#ifndef HOP_API_PRECOMPUTE_H
#define HOP_API_PRECOMPUTE_H

#include "hop/array.h"
#include "hop/function.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace hop {

/// `function`, with further constants for its elementwise work on constants,
/// and for their concatenations, pads, reductions and small products.
/// `evaluate` gives the results of a function without arguments.
Function
precompute(const Function &function,
           llvm::function_ref<std::vector<Array>(const Function &)> evaluate);

} // namespace hop

#endif // HOP_API_PRECOMPUTE_H
