//===- Passes.td - Checkpointing ---------------------------*- tablegen -*-===//

include "mlir/Pass/PassBase.td"

def CheckpointPass : Pass<"hop-checkpoint", "::mlir::func::FuncOp"> {
  let summary = "Nests each scan that has a checkpoint into segments";
  let description = [{
    `--hop-autodiff` does this first, so the pass is for looking at the result.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
