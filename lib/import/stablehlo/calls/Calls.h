//===- Calls.h - The rules of custom calls ----------------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_STABLEHLO_CALLS_CALLS_H
#define HOP_LIB_IMPORT_STABLEHLO_CALLS_CALLS_H

#include "hop/stablehlo.h"
#include "lib/import/stablehlo/Node.h"

namespace hop::stablehlo {

/// Hop's own rule for `call`, or else one that runs a function from `options`.
/// It is empty if there is neither.
Rule findCallRule(const CustomCall &call, const Options &options);

} // namespace hop::stablehlo

#endif // HOP_LIB_IMPORT_STABLEHLO_CALLS_CALLS_H
