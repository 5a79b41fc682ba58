//===- SplitVjp.cpp - A gradient as a forward and a backward function -----===//

#include "api/CompilerContext.h"
#include "api/Messages.h"
#include "api/Names.h"
#include "backends/common/codegen/Lowering.h"
#include "hop/transforms.h"
#include "lib/autodiff/partition/Split.h"
#include "lib/import/Support.h"
#include "lib/transforms/simplify/Simplify.h"

namespace hop {

/// Drops those of the first `count` arguments that nothing reads, and gives the
/// positions that the others had.
static std::vector<int64_t> dropUnusedArguments(mlir::func::FuncOp function,
                                                unsigned count) {
  std::vector<int64_t> kept;
  llvm::BitVector unused(function.getNumArguments());
  for (unsigned position : llvm::seq(count)) {
    if (function.getArgument(position).use_empty())
      unused.set(position);
    else
      kept.push_back(position);
  }
  (void)function.eraseArguments(unused);
  return kept;
}

static Function saveAlone(CompilerContext &context, mlir::func::FuncOp function,
                          const Constants &constants) {
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(function.getLoc());
  function->moveBefore(module->getBody(), module->getBody()->end());
  return context.save(*module, {}, constants);
}

SplitVjp splitVjp(const Function &function, const std::vector<int64_t> &wrt,
                  Location where) {
  if (!function.impl().captures.empty())
    throw Error(text(where, ": cannot split a function that uses the tensors "
                            "of an enclosing trace; pass them as arguments"));
  CompilerContext context;
  // A flip around a scan can no longer be folded once the gradient reads the
  // scan's own output, which would then be stored twice.
  mlir::OwningOpRef<mlir::ModuleOp> module = context.load(function);
  if (failed(mlir::hop::checkNoCallbacks(onlyFunction(*module),
                                         "split into two passes")))
    throw Error(context.takeErrors());
  mlir::hop::canonicalize(*module);
  Function whole =
      vjp(context.save(*module, {}, function.impl().constants), wrt, where);
  module = context.load(whole);
  const Constants &constants = whole.impl().constants;
  unsigned numArguments = function.argumentTypes().size();
  // Both halves take the constants, so those come before the cotangents.
  moveArgumentsLast(onlyFunction(*module), numArguments,
                    whole.argumentTypes().size() - numArguments);
  context.throwUnlessCompiled(
      mlir::hop::runPasses(*module, mlir::hop::addPartitionPhases));
  auto halves = mlir::hop::splitForwardAndBackward(
      onlyFunction(*module), numArguments + constants.size(),
      function.resultTypes().size());
  context.throwUnlessCompiled(halves);

  auto [forward, backward] = *halves;
  moveArgumentsLast(backward, numArguments, constants.size());
  std::vector<int64_t> saved =
      dropUnusedArguments(backward, numArguments + forward.getNumResults());
  return {keepNames(saveAlone(context, forward, constants), function),
          saveAlone(context, backward, constants), std::move(saved)};
}

} // namespace hop
