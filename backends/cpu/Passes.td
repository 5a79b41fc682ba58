include "mlir/Pass/PassBase.td"

def PackWeightsPass : Pass<"hop-pack-weights", "func::FuncOp"> {
  let summary = "Copies a product's right operand into the order it is read in";
  let description = [{
    Runs after `--hop-fuse`. A weight that a loop reuses is packed once, before
    the loop, into aligned panels as wide as the product's register tile. A
    large transposed left operand is packed too.
  }];
  let options = [
    Option<"vectorBytes", "vector-bytes", "int64_t", "32",
           "The width of a vector register">,
    Option<"vectorRegisters", "vector-registers", "int64_t", "16",
           "The number of vector registers">,
    Option<"pairsBf16", "pairs-bf16", "bool", "false",
           "Whether an instruction multiplies two pairs of bf16 in each lane">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def ChannelsLastPass : Pass<"hop-channels-last", "func::FuncOp"> {
  let summary = "Keeps the channels last from one convolution to the next";
  let description = [{
    Runs before `--hop-fuse`. It applies to static convolutions in f32 with a
    constant kernel, that have one group or are depthwise, and whose channels
    fill vectors. The elementwise ops, slices, pads and concatenations between
    two of them get the same layout.
  }];
  let options = [
    Option<"vectorBytes", "vector-bytes", "int64_t", "32",
           "The width of a vector register">,
  ];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}

def FuseMultiplyAddsPass : Pass<"hop-fuse-multiply-adds", "func::FuncOp"> {
  let summary = "Chooses the multiplies that round together with an addition";
  let description = [{
    Runs before `--hop-fuse`, and marks each such pair `fastmath<contract>`. A
    product with another use is left alone. So is whatever decides an equality,
    a branch or a reduction's maximum, since a gradient may compute that again
    and must then get the same bits.
  }];
}

def PackConstantsPass : Pass<"hop-pack-constants", "func::FuncOp"> {
  let summary = "Makes the copies of constant weights while compiling";
  let description = [{
    Runs after `--hop-pack-weights`. A stage that only copies a view of a
    constant becomes a constant itself. If it copies an argument that is marked
    `hop.elements`, it becomes a further such argument.
  }];
  let dependentDialects = ["::mlir::hop::HopDialect"];
}
