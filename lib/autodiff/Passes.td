//===- Passes.td - Differentiation -------------------------*- tablegen -*-===//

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
