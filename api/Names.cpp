//===- Names.cpp - The names of arguments and results ---------------------===//

#include "api/Names.h"
#include "llvm/ADT/STLExtras.h"

namespace hop {

Function keepNames(const Function &derived, const Function &original,
                   const std::vector<std::string> &added) {
  std::vector<std::string> arguments = original.argumentNames(),
                           results = original.resultNames();
  llvm::append_range(results, added);
  arguments.resize(derived.argumentTypes().size());
  results.resize(derived.resultTypes().size());
  return derived.withNames(std::move(arguments), std::move(results));
}

} // namespace hop
