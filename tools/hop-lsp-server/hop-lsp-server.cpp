//===- hop-lsp-server.cpp - A language server for Hop's IR ----------------===//

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "tools/registration/ToolRegistration.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::hop::registerToolDialects(registry);
  return failed(mlir::MlirLspServerMain(argc, argv, registry));
}
