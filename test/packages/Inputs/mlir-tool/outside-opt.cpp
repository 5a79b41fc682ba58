// A tool of another project, with Hop's dialect and a pass of its own.

#include "dialects/hop/HopOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

namespace {

struct ReverseScans : mlir::PassWrapper<ReverseScans, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReverseScans)

  llvm::StringRef getArgument() const override { return "reverse-scans"; }
  void runOnOperation() override {
    getOperation()->walk(
        [](mlir::hop::ScanOp scan) { scan.setReverse(!scan.getReverse()); });
  }
};

} // namespace

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::hop::HopDialect, mlir::func::FuncDialect>();
  mlir::PassRegistration<ReverseScans>();
  mlir::registerCanonicalizerPass();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "An outside tool\n", registry));
}
