//===- Passes.td - Admits a program from outside -----------*- tablegen -*-===//

include "mlir/Pass/PassBase.td"

def PreparePass : Pass<"hop-prepare", "::mlir::ModuleOp"> {
  let summary = "Inlines calls, and refuses what Hop cannot compile";
  let description = [{
    Keeps only the entry function. Drops each flag that could make an op
    undefined: `fastmath`, `overflow`, `exact` and `in_bounds`. Rewrites the ops
    of `scf`, `tensor` and `linalg` in Hop's own, and raises their loops.
  }];
  let options = [
    Option<"entry", "entry", "std::string", [{""}],
           "The function to keep; by default @main, or the only one">
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def LowerElementTypesPass
    : Pass<"hop-lower-element-types", "::mlir::func::FuncOp"> {
  let summary = "Removes complex and unsigned tensors, and computes f16 in f32";
  let description = [{
    An argument or a result keeps its bytes: unsigned integers become signless,
    and a complex number becomes a last dimension of 2.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def RaiseLoopsPass : Pass<"hop-raise-loops", "::mlir::func::FuncOp"> {
  let summary = "Turns counted loops into scans, with inputs and outputs";
  let description = [{
    What a loop reads by its counter becomes an input, and what it writes by its
    counter becomes an output, wherever that is proved to give the same answer.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
