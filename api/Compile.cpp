//===- Compile.cpp - From a Function to an Executable ---------------------===//

#include "api/CompilerContext.h"
#include "api/DiskCache.h"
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

/// `module` is used up.
static std::unique_ptr<mlir::hop::Program>
runBackend(CompilerContext &context, mlir::ModuleOp module,
           const Constants &constants, mlir::hop::Backend &backend) {
  mlir::func::FuncOp entry = onlyFunction(module);
  unsigned number = entry.getNumArguments() - constants.size();
  for (const auto &constant : constants)
    mlir::hop::setKnownElements(
        entry, number++,
        mlir::UnmanagedAsmResourceBlob::allocateInferAlign(
            llvm::ArrayRef(static_cast<const char *>(constant->values.data()),
                           constant->values.bytes())));
  auto program = backend.compile(module);
  context.throwUnlessCompiled(program);
  return std::move(*program);
}

static Executable compileIn(CompilerContext &context, const Function &function,
                            const Target &target, bool mayUseCache = true) {
  mlir::OwningOpRef<mlir::ModuleOp> module = context.loadWhole(function);
  auto rules = mlir::hop::deriveExtentRules(onlyFunction(*module),
                                            function.argumentNames());
  if (failed(rules))
    throw Error(context.takeErrors());

  bool hasWhileLoop = false;
  module->walk([&](mlir::hop::WhileLoopOp) { hasWhileLoop = true; });
  bool isLong = mayRunLong(*module);

  const Constants &constants = function.impl().constants;
  mlir::hop::Backend &backend = *target.impl().backend;
  std::optional<CacheEntry> entry =
      mayUseCache ? CacheEntry::locate(*module, constants, backend)
                  : std::nullopt;
  std::scoped_lock lock(target.impl().compiling);
  std::unique_ptr<mlir::hop::Program> program = entry ? entry->load() : nullptr;
  if (!program) {
    program = runBackend(context, *module, constants, backend);
    if (entry)
      entry->store(*program);
  }
  return Executable(std::make_shared<Executable::Impl>(
      function, target, std::move(*rules), hasWhileLoop, isLong,
      std::move(program)));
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
  compileIn(context, precomputeOn(target, function), target,
            /*mayUseCache=*/false);
  return target.impl().backend->explain(explanation.str());
}

} // namespace hop
