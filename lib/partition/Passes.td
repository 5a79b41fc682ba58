//===- Passes.td - Partitioning ----------------------------*- tablegen -*-===//

include "mlir/Pass/PassBase.td"

def PartitionPass : Pass<"hop-partition", "::mlir::ModuleOp"> {
  let summary = "Chooses what the backward pass saves, and what it recomputes";
  let description = [{
    Saves the fewest bytes that spare the backward pass all costly work: matrix
    products, inner loops and large reductions.
  }];
  let options = [
    Option<"policy", "policy", "::mlir::hop::OutputPolicy",
           "::mlir::hop::OutputPolicy::Dedupe",
           "What to do with a residual that is also an output",
           [{::llvm::cl::values(
      clEnumValN(::mlir::hop::OutputPolicy::Dedupe, "dedupe",
                 "Read the output's stack"),
      clEnumValN(::mlir::hop::OutputPolicy::Clone, "clone",
                 "Give it a separate stack"))}]>,
    Option<"recomputeProducts", "recompute-products", "bool", "false",
           "Recompute matrix products too, where that saves memory">,
    Option<"remarks", "remarks", "bool", "true",
           "Say what was done with each residual">,
    Option<"split", "split", "bool", "false",
           "Make NAME_forward and NAME_backward of each function that takes "
           "cotangents">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
