include "dialects/hop/TensorOps.td"

def Outside_Dialect : Dialect {
  let name = "outside";
  let cppNamespace = "::outside";
}

def Outside_ProbeOp : Op<Outside_Dialect, "probe", [CostOp]> {
  let arguments = (ins Hop_Tensor:$input);
}
