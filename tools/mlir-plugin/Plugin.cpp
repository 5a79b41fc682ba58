//===- Plugin.cpp - Hop's dialect and passes, for mlir-opt ----------------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "tools/registration/ToolRegistration.h"
#include "llvm/Config/llvm-config.h"

extern "C" [[gnu::visibility("default")]] mlir::DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Hop", LLVM_VERSION_STRING,
          [](mlir::DialectRegistry *registry) {
            mlir::hop::registerToolDialects(*registry);
          }};
}

extern "C" [[gnu::visibility("default")]] mlir::PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Hop", LLVM_VERSION_STRING,
          mlir::hop::registerToolPasses};
}
