include "mlir/Pass/PassBase.td"

def AutodiffPass : Pass<"hop-autodiff", "::mlir::ModuleOp"> {
  let summary = "Makes a function return its gradients too";
  let description = [{
    The function returns its results and then one gradient for each of `wrt`.
    Loops stack their carries and compute their bodies again on the way back;
    `--hop-partition` improves on that.
  }];
  let options = [
    Option<"entry", "entry", "std::string", [{""}],
           "The function; by default `main`, or the only one">,
    ListOption<"wrt", "wrt", "unsigned",
               "Argument positions; by default every float argument">,
    Option<"mode", "mode", "::mlir::hop::DifferentiateMode",
           "::mlir::hop::DifferentiateMode::Vjp",
           "Where the results' cotangents come from", [{::llvm::cl::values(
      clEnumValN(::mlir::hop::DifferentiateMode::Vjp, "vjp",
                 "A new argument for each float result"),
      clEnumValN(::mlir::hop::DifferentiateMode::Grad, "grad",
                 "Ones for the first result"))}]>,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def JvpPass : Pass<"hop-jvp", "::mlir::ModuleOp"> {
  let summary = "Makes a function take and return tangents too";
  let description = [{
    Forward mode. The function gains an argument for each of `wrt`, and a result
    for each float result.
  }];
  let options = [
    Option<"entry", "entry", "std::string", [{""}],
           "The function; by default `main`, or the only one">,
    ListOption<"wrt", "wrt", "unsigned",
               "Argument positions; by default every float argument">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def CheckpointPass : Pass<"hop-checkpoint", "::mlir::func::FuncOp"> {
  let summary = "Nests each scan that has a checkpoint into segments";
  let description = [{
    `--hop-autodiff` does this first, so the pass is for looking at the result.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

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
