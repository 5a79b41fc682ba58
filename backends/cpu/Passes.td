include "mlir/Pass/PassBase.td"

def PackWeightsPass : Pass<"hop-pack-weights", "func::FuncOp"> {
  let summary = "Copies a product's right operand into the order it is read in";
  let description = [{
    Runs after `--hop-fuse`. A weight that a loop reuses is packed once, before
    the loop, into aligned panels as wide as the product's register tile.
  }];
  let options = [
    Option<"vectorBytes", "vector-bytes", "int64_t", "32",
           "The width of a vector register">,
    Option<"vectorRegisters", "vector-registers", "int64_t", "16",
           "The number of vector registers">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
