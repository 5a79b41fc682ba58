//===- transforms.h - Functions made from functions -------------*- C++ -*-===//
//
// `wrt` lists the positions of the float arguments to differentiate in, and the
// gradients come in that order. Each result can be transformed again.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_TRANSFORMS_H
#define HOP_TRANSFORMS_H

#include "hop/function.h"

namespace hop {

/// Gives the gradients of the first result, which must be a float of rank 0.
HOP_API Function grad(const Function &function,
                      const std::vector<int64_t> &wrt = {0},
                      Location where = {});

/// Gives all the results of `function`, and then what `grad` gives.
HOP_API Function valueAndGrad(const Function &function,
                              const std::vector<int64_t> &wrt = {0},
                              Location where = {});

/// The same for a first result of any shape: the gradients are of its sum.
HOP_API Function valueAndGradOfSum(const Function &function,
                                   const std::vector<int64_t> &wrt = {0},
                                   Location where = {});

/// Takes the arguments and then a cotangent for each float result. Gives the
/// results and then the cotangent of each argument in `wrt`.
HOP_API Function vjp(const Function &function,
                     const std::vector<int64_t> &wrt = {0},
                     Location where = {});

} // namespace hop

#endif // HOP_TRANSFORMS_H
