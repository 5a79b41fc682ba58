//===- hop-opt.cpp - Runs Hop's passes on a file --------------------------===//

#include "lib/pipeline/Registration.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::hop::registerHopDialects(registry);
  mlir::hop::registerHopPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs Hop's passes on a file\n", registry));
}
