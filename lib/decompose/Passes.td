include "mlir/Pass/PassBase.td"

def DropGradientRulesPass : Pass<"hop-drop-gradient-rules", "func::FuncOp"> {
  let summary = "Removes what matters to differentiation alone";
  let description = [{
    `hop.stop_gradient` becomes its input and `hop.custom_vjp` its first region,
    so that they hide nothing from the optimisations that follow.
  }];
}

def DecomposePass : Pass<"hop-decompose", "func::FuncOp"> {
  let summary = "Rewrites compound ops in terms of those that back ends know";
  let description = [{
    `logsumexp` becomes two reductions, `gather` and `scatter_add` become loops
    over their indices, and every dynamic window gets clamped `index` starts.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
