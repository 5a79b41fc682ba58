//===- Compile.cpp - From a Function to an Executable ---------------------===//

#include "api/CompilerContext.h"
#include "api/ExecutableImpl.h"
#include "api/Messages.h"
#include "api/Precompute.h"
#include "dialects/hop/HopOps.h"
#include "dialects/hop/KnownElements.h"
#include "hop/explain.h"
#include "lib/analysis/Cost.h"
#include "lib/analysis/Explanation.h"

namespace hop {

/// Whether loops may take more than a moment, even if each op misses the cache
/// or is interpreted.
static bool mayRunLong(mlir::ModuleOp module) {
  constexpr double kLongWork = 1 << 21;
  double work = 0;
  module.walk([&](mlir::Operation *op) {
    auto loop = op->getParentOfType<mlir::LoopLikeOpInterface>();
    if (!loop)
      return;
    auto scan = mlir::dyn_cast<mlir::hop::ScanOp>(*loop);
    bool isKnown = scan && scan.getNumSteps() != dynamic &&
                   llvm::all_of(op->getOperandTypes(), [](mlir::Type type) {
                     auto tensor = mlir::dyn_cast<mlir::TensorType>(type);
                     return !tensor || tensor.hasStaticShape();
                   });
    double once = mlir::hop::estimateWork(op);
    // Any carry or output may be copied.
    if (mlir::isa<mlir::hop::YieldOp>(op)) {
      for (mlir::Value yielded : op->getOperands())
        once += mlir::hop::estimateElements(yielded);
    }
    work += isKnown ? once * mlir::hop::estimateRuns(op, module) : kLongWork;
  });
  return work >= kLongWork;
}

static Executable compileIn(CompilerContext &context, const Function &function,
                            const Target &target) {
  mlir::OwningOpRef<mlir::ModuleOp> module = context.loadWhole(function);
  auto rules = mlir::hop::deriveExtentRules(onlyFunction(*module));
  if (failed(rules))
    throw Error(context.takeErrors());

  bool hasWhileLoop = false;
  module->walk([&](mlir::hop::WhileLoopOp) { hasWhileLoop = true; });
  bool isLong = mayRunLong(*module);

  mlir::func::FuncOp entry = onlyFunction(*module);
  const Constants &constants = function.impl().constants;
  unsigned number = entry.getNumArguments() - constants.size();
  for (const auto &constant : constants)
    mlir::hop::setKnownElements(
        entry, number++,
        mlir::UnmanagedAsmResourceBlob::allocateInferAlign(
            llvm::ArrayRef(static_cast<const char *>(constant->values.data()),
                           constant->values.bytes())));

  std::scoped_lock lock(target.impl().compiling);
  auto program = target.impl().backend->compile(*module);
  context.throwUnlessCompiled(program);
  return Executable(std::make_shared<Executable::Impl>(
      function, target, std::move(*rules), hasWhileLoop, isLong,
      std::move(*program)));
}

static Function precomputeOn(const Target &target, const Function &function) {
  return precompute(function, [&](const Function &work) {
    CompilerContext context;
    return compileIn(context, work, target).call(std::vector<Array>());
  });
}

Executable compile(const Function &function, const Target &target) {
  CompilerContext context;
  return compileIn(context, precomputeOn(target, function), target);
}

std::string explain(const Function &function, const Target &target) {
  CompilerContext context;
  mlir::hop::Explanation explanation(context);
  compileIn(context, precomputeOn(target, function), target);
  return target.impl().backend->explain(explanation.str());
}

} // namespace hop
