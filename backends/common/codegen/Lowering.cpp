//===- Lowering.cpp - The phases that back ends share ---------------------===//

#include "backends/common/codegen/Lowering.h"
#include "backends/common/Headroom.h"
#include "lib/autodiff/Passes.h"
#include "lib/bufferize/Passes.h"
#include "lib/import/Passes.h"
#include "lib/transforms/Passes.h"

namespace mlir::hop {

void addPartitionPhases(OpPassManager &passes) {
  passes.addPass(createDropGradientRulesPass());
  passes.addPass(createLowerElementTypesPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createPartitionPass({.remarks = false}));
  passes.addPass(createSimplifyPass());
}

void addBufferPhases(OpPassManager &passes,
                     const PlanBuffersPassOptions &options,
                     const AssignLayoutsPassOptions &layouts) {
  passes.addPass(createScanToWhilePass());
  passes.addPass(createAssignLayoutsPass(layouts));
  passes.addPass(createPlanBuffersPass(options));
  passes.addPass(createVerifyBuffersPass());
}

LogicalResult runPasses(ModuleOp module,
                        function_ref<void(OpPassManager &)> build,
                        bool verifyEach) {
  if (failed(checkHeadroomFor(module)))
    return failure();
  PassManager passes(module.getContext(), ModuleOp::getOperationName(),
                     PassManager::Nesting::Implicit);
  build(passes);
  passes.enableVerifier(verifyEach);
  if (std::getenv("HOP_PRINT_IR"))
    passes.enableIRPrinting(
        /*shouldPrintBeforePass=*/[](Pass *, Operation *) { return false; },
        /*shouldPrintAfterPass=*/[](Pass *, Operation *) { return true; },
        /*printModuleScope=*/false);
  // The second check is for the emitter or LLVM, whichever comes next.
  return failed(passes.run(module)) ? failure() : checkHeadroomFor(module);
}

} // namespace mlir::hop
