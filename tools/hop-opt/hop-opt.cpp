//===- hop-opt.cpp - Runs Hop's passes on a file --------------------------===//

#include "backends/cpu/Passes.h"
#include "backends/cuda/Passes.h"
#include "backends/math/Passes.h"
#include "lib/pipeline/Registration.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::hop::registerHopDialects(registry);
  registry.insert<mlir::gpu::GPUDialect, mlir::vector::VectorDialect>();
  mlir::hop::registerHopPasses();
  mlir::hop::registerCpuPasses();
  mlir::hop::registerCudaPasses();
  mlir::hop::registerMathPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs Hop's passes on a file\n", registry));
}
