//===- Explain.cpp - hopc explain -----------------------------------------===//

#include "hop/explain.h"
#include "tools/hopc/Commands.h"
#include "tools/hopc/Inputs.h"

#include <iostream>

namespace hopc {

void explain(const Options &options) {
  if (!options.arguments.empty())
    throw hop::Error("explain runs nothing, so it takes no arguments for the "
                     "program, but got '" +
                     options.arguments.front() + "'");
  hop::Function function = loadFunction(options);
  std::cout << hop::explain(function, loadTarget(options));
}

} // namespace hopc
