include "mlir/Pass/PassBase.td"

def SplitInstancesPass : Pass<"hop-split-instances", "func::FuncOp"> {
  let summary = "Splits loops along an axis that their steps never mix";
  let description = [{
    Puts a loop inside `hop.parallel`, where each instance runs every step on
    its own part of one independent or reducing axis. Partial sums are added up
    afterwards, in a fixed order.
  }];
  let options = [
    Option<"workers", "workers", "int64_t", "2",
           "The instances that can run at once">,
    Option<"minWork", "min-work", "int64_t", "0",
           "Leave whole a loop of fewer element operations than this">,
    Option<"remarks", "remarks", "bool", "false",
           "Say of each axis of a loop's carries what kind it is">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def FusePass : Pass<"hop-fuse", "func::FuncOp"> {
  let summary = "Groups elementwise ops, reductions and products into stages";
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
