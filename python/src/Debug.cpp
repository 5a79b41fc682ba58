//===- Debug.cpp - Callbacks, and the search for NaN ----------------------===//

#include "python/src/Bindings.h"

namespace hop::python {

void bindDebug(nb::module_ &module) {}

} // namespace hop::python
