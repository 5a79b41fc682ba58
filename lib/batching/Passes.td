//===- Passes.td - Mapping a function over a batch ---------*- tablegen -*-===//

#ifndef HOP_LIB_BATCHING_PASSES_TD
#define HOP_LIB_BATCHING_PASSES_TD

include "mlir/Pass/PassBase.td"

def VmapPass : Pass<"hop-vmap", "::mlir::func::FuncOp"> {
  let summary = "Makes a function work on a batch of rows at once";
  let description = [{
    The new function gives what a loop over the rows would. Each row takes its
    own branches and trip counts. Run `--hop-prepare` first if there are calls.
  }];
  let options = [
    ListOption<"argumentAxes", "argument-axes", "std::string",
               "For each argument, where the batch goes, or 'none' to share "
               "the argument between rows (default: all 0)">,
    ListOption<"resultAxes", "result-axes", "int64_t",
               "For each result, where the batch goes (default: all 0)">,
    Option<"batchExtent", "batch-extent", "int64_t",
           "::mlir::ShapedType::kDynamic", "The number of rows (default: '?')">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

#endif // HOP_LIB_BATCHING_PASSES_TD
