//===- CompilerContext.h - MLIR for the length of one API call --*- C++ -*-===//
//
// Each parse, trace, transform and compilation has a context of its own, and a
// Function passes between them as bytecode. So threads share nothing, and what
// a context interns is freed with it.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_API_COMPILERCONTEXT_H
#define HOP_API_COMPILERCONTEXT_H

#include "api/Constant.h"
#include "api/Fork.h"
#include "hop/function.h"
#include "hop/tensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace hop {

struct Function::Impl {
  /// A module that holds one prepared function.
  std::string bytecode;
  /// The tensors of an enclosing trace that it uses. In the IR they are its
  /// first arguments, which `argumentTypes` leaves out.
  Tensors captures;
  /// Likewise, these are its last arguments.
  Constants constants;
  std::vector<Type> argumentTypes, resultTypes;
  std::vector<std::string> argumentNames, resultNames;
  /// What `estimateHeadroom` gave for the module.
  size_t headroom = 0;
};

/// Comes before a context is made. Throws Error if there is no memory for one.
struct CompilerEntry : DelayFork {
  CompilerEntry();
};

/// Collects MLIR's diagnostics, so that they are thrown only once control is
/// back outside MLIR.
class CompilerContext : CompilerEntry, public mlir::MLIRContext {
public:
  CompilerContext();

  mlir::OwningOpRef<mlir::ModuleOp> load(const Function &function);
  /// The same, but refuses a function that uses tensors of an enclosing trace.
  mlir::OwningOpRef<mlir::ModuleOp> loadWhole(const Function &function);
  /// Verifies `module`, whose function the API's own code has made or changed.
  Function save(mlir::ModuleOp module, Tensors captures = {},
                Constants constants = {});

  /// The errors reported so far, one a line, each with its location.
  std::string takeErrors() { return std::exchange(errors, {}); }
  /// Throws what a back end has said: an Error if its target cannot take the
  /// program, and otherwise an InternalError.
  void throwUnlessCompiled(mlir::LogicalResult compiled);

private:
  void record(mlir::Diagnostic &diagnostic);

  std::string errors;
  bool refused = false;
};

inline mlir::func::FuncOp onlyFunction(mlir::ModuleOp module) {
  return *module.getOps<mlir::func::FuncOp>().begin();
}

/// Applies `change`, which fails with a diagnostic, to a copy of `function`.
Function
transform(const Function &function,
          llvm::function_ref<mlir::LogicalResult(mlir::func::FuncOp)> change);

} // namespace hop

#endif // HOP_API_COMPILERCONTEXT_H
