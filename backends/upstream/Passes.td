include "mlir/Pass/PassBase.td"

def ConvertToUpstreamPass : Pass<"hop-convert-to-upstream", "::mlir::ModuleOp"> {
  let summary = "Rewrites Hop's ops on buffers with scf and memref";
  let description = [{
    Runs after `--hop-plan-buffers`. The function allocates its workspace and
    its results, and returns the results. A full tape or a trip limit fails a
    `cf.assert`.
  }];
  let options = [
    Option<"tapeCapacity", "tape-capacity", "int64_t", "1024",
           "The while_loop trips that a gradient has room to record">,
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
  ];
}
