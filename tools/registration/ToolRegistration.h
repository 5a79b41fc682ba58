//===- ToolRegistration.h - What the MLIR tools offer -----------*- C++ -*-===//

#ifndef HOP_TOOLS_REGISTRATION_TOOLREGISTRATION_H
#define HOP_TOOLS_REGISTRATION_TOOLREGISTRATION_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::hop {

/// Adds every dialect that a phase or a back end reads or writes.
void registerToolDialects(DialectRegistry &registry);

/// Makes every pass and named pipeline available by its flag.
void registerToolPasses();

} // namespace mlir::hop

#endif // HOP_TOOLS_REGISTRATION_TOOLREGISTRATION_H
