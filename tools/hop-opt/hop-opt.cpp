//===- hop-opt.cpp - Runs Hop's passes on a file --------------------------===//

#include "backends/cpu/Passes.h"
#include "backends/cuda/Passes.h"
#include "backends/math/Passes.h"
#include "lib/pipeline/Registration.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

/// LLVM reads an unknown `--hop-typo` as `-h`, prints the help and succeeds.
static bool checkPassNames(llvm::ArrayRef<char *> arguments) {
  for (llvm::StringRef argument : arguments) {
    llvm::StringRef name = argument.ltrim('-').split('=').first;
    if (argument.starts_with("-") && name.starts_with("hop") &&
        !mlir::PassInfo::lookup(name) &&
        !mlir::PassPipelineInfo::lookup(name)) {
      llvm::errs() << "hop-opt: error: there is no pass '--" << name
                   << "'; see --list-passes\n";
      return false;
    }
  }
  return true;
}

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::hop::registerHopDialects(registry);
  registry.insert<mlir::gpu::GPUDialect, mlir::vector::VectorDialect>();
  mlir::hop::registerHopPasses();
  mlir::hop::registerCpuPasses();
  mlir::hop::registerCudaPasses();
  mlir::hop::registerMathPasses();
  if (!checkPassNames({argv + 1, argv + argc}))
    return EXIT_FAILURE;
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs Hop's passes on a file\n", registry));
}
