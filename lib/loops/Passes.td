include "mlir/Pass/PassBase.td"

def ScanToWhilePass : Pass<"hop-scan-to-while", "func::FuncOp"> {
  let summary = "Lowers each scan to a counted while loop";
  let description = [{
    The loop gains a counter, reads a row of each input, and carries a stack for
    each output, of which it writes one row.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
