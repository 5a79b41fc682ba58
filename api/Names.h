//===- Names.h - The names of arguments and results -------------*- C++ -*-===//

#ifndef HOP_API_NAMES_H
#define HOP_API_NAMES_H

#include "hop/function.h"

namespace hop {

/// `derived`, whose arguments and results start with those of `original`, with
/// their names. The results that follow are called `added`.
Function keepNames(const Function &derived, const Function &original,
                   const std::vector<std::string> &added = {});

} // namespace hop

#endif // HOP_API_NAMES_H
