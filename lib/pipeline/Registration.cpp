//===- Registration.cpp - The dialects and passes above back ends ---------===//

#include "lib/pipeline/Registration.h"
#include "dialects/hop/HopOps.h"
#include "lib/autodiff/Passes.h"
#include "lib/batching/Passes.h"
#include "lib/buffers/Passes.h"
#include "lib/checkpoint/Passes.h"
#include "lib/decompose/Passes.h"
#include "lib/fission/Passes.h"
#include "lib/layout/Passes.h"
#include "lib/loops/Passes.h"
#include "lib/partition/Passes.h"
#include "lib/prepare/Passes.h"
#include "lib/schedule/Passes.h"
#include "lib/simplify/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::hop {

void registerHopDialects(DialectRegistry &registry) {
  registry.insert<HopDialect, arith::ArithDialect, func::FuncDialect,
                  math::MathDialect, memref::MemRefDialect,
                  tensor::TensorDialect>();
  registerDerivativeRules(registry);
}

void registerHopPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  registerBatchingPasses();
  registerFissionPasses();
  registerAutodiffPasses();
  registerCheckpointPasses();
  registerBuffersPasses();
  registerDecomposePasses();
  registerLayoutPasses();
  registerLoopsPasses();
  registerPartitionPasses();
  registerPreparePasses();
  registerSchedulePasses();
  registerSimplifyPasses();
}

} // namespace mlir::hop
