//===- Passes.td - Batching products over time -------------*- tablegen -*-===//

#ifndef HOP_LIB_FISSION_PASSES_TD
#define HOP_LIB_FISSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def FissionPass : Pass<"hop-fission"> {
  let summary = "Batches over time the products that a recurrence does not need";
  let description = [{
    A matrix product that reads no carry moves ahead of its scan. One that no
    later step reads, such as a weight's gradient, moves after it. Small
    products and cheap work stay inside. The pass simplifies before and after,
    so run it after differentiation.
  }];
  let options = [
    Option<"chunkBytes", "chunk-bytes", "int64_t", "0",
           "Work through the steps in chunks whose stacks take about this many "
           "bytes; 0 takes all steps at once">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

#endif // HOP_LIB_FISSION_PASSES_TD
