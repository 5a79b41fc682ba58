//===- Eager.cpp - Constants that become arguments ------------------------===//

#include "hop/eager.h"
#include "api/CompilerContext.h"
#include "api/tracer/Trace.h"

namespace hop {

Tensor detail::hiddenConstant(const Array &values, Location where) {
  tracer::OpScope op("constant", where);
  return tracer::wrap(
      tracer::argumentFor(Constant::get(values, /*mayShare=*/true)));
}

std::pair<Function, std::vector<Array>>
detail::exposeConstants(const Function &function) {
  // In the IR they are the last arguments already.
  auto exposed = std::make_shared<Function::Impl>(function.impl());
  std::vector<Array> values;
  for (const auto &constant : std::exchange(exposed->constants, {})) {
    exposed->argumentTypes.push_back(constant->values.type());
    exposed->argumentNames.emplace_back();
    values.push_back(constant->values);
  }
  return {Function(std::move(exposed)), std::move(values)};
}

} // namespace hop
