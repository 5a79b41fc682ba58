//===- Registration.cpp - The dialects and passes above back ends ---------===//

#include "backends/common/Registration.h"
#include "dialects/hop/HopOps.h"
#include "lib/autodiff/Passes.h"
#include "lib/bufferize/Passes.h"
#include "lib/import/Passes.h"
#include "lib/import/upstream/Convert.h"
#include "lib/schedule/Passes.h"
#include "lib/transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::hop {

void registerHopDialects(DialectRegistry &registry) {
  registry.insert<HopDialect, arith::ArithDialect, func::FuncDialect,
                  math::MathDialect, memref::MemRefDialect,
                  tensor::TensorDialect>();
  registerUpstreamDialects(registry);
  registerDerivativeRules(registry);
}

void registerHopPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  registerImportPasses();
  registerTransformsPasses();
  registerAutodiffPasses();
  registerSchedulePasses();
  registerBufferizePasses();
}

} // namespace mlir::hop
