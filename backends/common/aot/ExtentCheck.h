//===- ExtentCheck.h - The rules of extents, as code ------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_AOT_EXTENTCHECK_H
#define HOP_BACKENDS_COMMON_AOT_EXTENTCHECK_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::hop {

inline constexpr const char *kExtentsAgreeName = "hop_extents_agree";

/// Gives a module in the LLVM dialect; or null, after a diagnostic. Its
/// function takes the extents and the tape capacity, and gives 1 if they obey
/// the rules of `function`, which is prepared, and not yet simplified, and
/// otherwise 0.
OwningOpRef<ModuleOp> emitExtentCheck(func::FuncOp function);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_AOT_EXTENTCHECK_H
