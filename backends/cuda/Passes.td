//===- Passes.td - Passes of the CUDA back end -------------*- tablegen -*-===//

#ifndef HOP_BACKENDS_CUDA_PASSES_TD
#define HOP_BACKENDS_CUDA_PASSES_TD

include "mlir/Pass/PassBase.td"

def PlaceBarriersPass : Pass<"hop-place-barriers", "func::FuncOp"> {
  let summary = "Puts a barrier wherever data crosses the threads of a block";
  let description = [{
    Runs on planned buffers. Within each `hop.parallel`, a `gpu.barrier` parts
    any two accesses of one element, one of them a write, unless one thread
    makes both.
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

#endif // HOP_BACKENDS_CUDA_PASSES_TD
