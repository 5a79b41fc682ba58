//===- Passes.td - Simplification --------------------------*- tablegen -*-===//

#ifndef HOP_LIB_SIMPLIFY_PASSES_TD
#define HOP_LIB_SIMPLIFY_PASSES_TD

include "mlir/Pass/PassBase.td"

def SimplifyPass : Pass<"hop-simplify"> {
  let summary = "Folds, removes dead and repeated work, and hoists invariants";
  let description = [{
    Use this instead of `--canonicalize`, whose upstream patterns make ops that
    Hop does not support. NaN and infinity are preserved; the sign of a zero is
    not. A `while_loop` whose results are unused is removed, whatever its
    `max_trips`.
  }];
  let options = [
    Option<"hoist", "hoist", "bool", "true",
           "Move invariants out of loops. This keeps values but can put a NaN "
           "into a gradient, so turn it off before --hop-autodiff">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

#endif // HOP_LIB_SIMPLIFY_PASSES_TD
