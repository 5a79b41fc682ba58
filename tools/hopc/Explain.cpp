//===- Explain.cpp - hopc explain -----------------------------------------===//

#include "hop/explain.h"
#include "tools/hopc/Commands.h"
#include "tools/hopc/Inputs.h"

#include <iostream>

namespace hopc {

void explain(const Options &options) {
  hop::Function function = loadFunction(options);
  std::cout << hop::explain(function, loadTarget(options));
}

} // namespace hopc
