//===- DifferentiableOp.td - Ops with a derivative ---------*- tablegen -*-===//

#ifndef HOP_DIFFERENTIABLE_OP_TD
#define HOP_DIFFERENTIABLE_OP_TD

include "mlir/IR/Interfaces.td"

def DifferentiableOp : OpInterface<"DifferentiableOp"> {
  let cppNamespace = "::mlir::hop";
  let description = "An op that both modes of differentiation can pass through.";
  let methods = [
    InterfaceMethod<
      "Whether the derivative is zero, so that no gradient passes.",
      "bool", "hasZeroDerivative">,
    InterfaceMethod<[{
        Takes the adjoints of the op's results from `sweep`, and adds to those
        of the active values that the op reads. At least one result has one.
      }],
      "::llvm::LogicalResult", "pullBack",
      (ins "::mlir::hop::ReverseSweep &":$sweep)>,
    InterfaceMethod<[{
        Gives `sweep` the tangents of the op's active results, of which there is
        at least one.
      }],
      "::llvm::LogicalResult", "pushForward",
      (ins "::mlir::hop::ForwardSweep &":$sweep)>,
  ];
}

#endif // HOP_DIFFERENTIABLE_OP_TD
