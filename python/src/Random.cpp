//===- Random.cpp - Random numbers and special functions ------------------===//

#include "python/src/Bindings.h"

namespace hop::python {

void bindRandom(nb::module_ &module) {}

} // namespace hop::python
