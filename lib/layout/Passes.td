include "mlir/Pass/PassBase.td"

def AssignLayoutsPass : Pass<"hop-assign-layouts", "func::FuncOp"> {
  let summary = "Turns tensors into strided buffers";
  let description = [{
    A view becomes new strides on the same buffer. A carry gets one layout, to
    which its init is converted once, before the loop. A branch that yields its
    operand yields that buffer. Every allocation stands outside all loops.

    Whatever has not been fused or lowered to while loops yet is, first.
  }];
  let dependentDialects = [
    "::mlir::hop::HopDialect",
    "::mlir::memref::MemRefDialect",
  ];
}
