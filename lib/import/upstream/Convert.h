//===- Convert.h - Rewrites scf, tensor and linalg in Hop's ops -*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_UPSTREAM_CONVERT_H
#define HOP_LIB_IMPORT_UPSTREAM_CONVERT_H

#include "lib/import/Refusals.h"

namespace mlir::hop {

/// The dialects that a program may use besides Hop's own. None is loaded until
/// a program does.
void registerUpstreamDialects(DialectRegistry &registry);

/// Whether `function` has an op for `convertUpstreamOps`.
bool hasUpstreamOps(func::FuncOp function);

/// Rewrites those ops, and gives the reason for each one that it had to leave.
/// Scalar arguments and results become tensors, and tensors of indices hold
/// i64. `function` must make no calls.
Refusals convertUpstreamOps(func::FuncOp function);

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_UPSTREAM_CONVERT_H
