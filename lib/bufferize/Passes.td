include "mlir/Pass/PassBase.td"

def ScanToWhilePass : Pass<"hop-scan-to-while", "func::FuncOp"> {
  let summary = "Lowers each scan to a counted while loop";
  let description = [{
    The loop gains a counter, reads a row of each input, and carries a stack for
    each output, of which it writes one row.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def AssignLayoutsPass : Pass<"hop-assign-layouts", "func::FuncOp"> {
  let summary = "Turns tensors into strided buffers";
  let description = [{
    A view becomes new strides on the same buffer. A carry gets one layout, to
    which its init is converted once, before the loop. A branch that yields its
    operand yields that buffer. Every allocation stands outside all loops.

    Whatever has not been fused or lowered to while loops yet is, first.
  }];
  let options = [
    Option<"rotateCarries", "rotate-carries", "bool", "false",
           "Let carries swap buffers, where a step would otherwise copy them">,
    ListOption<"stateArguments", "state-arguments", "int64_t",
               "For each result, the argument that its buffer holds when the "
               "function starts, or -1">,
  ];
  let dependentDialects = [
    "::mlir::hop::HopDialect",
    "::mlir::memref::MemRefDialect",
  ];
}

def PlanBuffersPass : Pass<"hop-plan-buffers", "func::FuncOp"> {
  let summary = "Gives each buffer an offset in one workspace";
  let description = [{
    Replaces every `memref.alloc` with a `memref.view` of `hop.workspace`.
    Buffers that are never live together share memory, and each instance of a
    `hop.parallel` gets an area of its own. Small buffers become
    `memref.alloca`: registers or stack on a CPU, shared memory on a GPU.
  }];
  let options = [
    Option<"localBytes", "local-bytes", "int64_t", "0",
           "The size of the largest buffer that becomes an alloca">,
    Option<"localBudget", "local-budget", "int64_t", "32768",
           "The most bytes of allocas in one function or instance">,
    Option<"localsInInstancesOnly", "locals-in-instances-only", "bool", "false",
           "Make no alloca outside hop.parallel">,
  ];
  let dependentDialects = [
    "::mlir::hop::HopDialect",
    "::mlir::memref::MemRefDialect",
  ];
}

def VerifyBuffersPass : Pass<"hop-verify-buffers", "func::FuncOp"> {
  let summary = "Rejects a function that overwrites a live buffer or allocates";
  let description = [{
    Fails if a buffer is written while another that shares its memory is live,
    if an op overwrites all of a buffer that it reads in another order, if an
    argument or a constant is written, or if a loop allocates.
  }];
}
