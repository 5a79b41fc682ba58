//===- Import.h - Recognising StableHLO -------------------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_STABLEHLO_IMPORT_H
#define HOP_LIB_IMPORT_STABLEHLO_IMPORT_H

#include "hop/stablehlo.h"

namespace hop::stablehlo {

/// Imports `source`, which `readSource` has given, or gives nothing if it is
/// not StableHLO. Throws Error if it is, but not in the generic form.
std::optional<Function> importIfStableHlo(const std::string &source,
                                          const Options &options);

} // namespace hop::stablehlo

#endif // HOP_LIB_IMPORT_STABLEHLO_IMPORT_H
