// One error lists all that Hop lacks, in callees and regions too.

// RUN: not hop-opt %s 2>&1 | FileCheck %s
// CHECK: error: {{.*}}unsupported.mlir: Hop does not support

func.func @main(%x: tensor<4xf32>, %p: tensor<i1>) -> tensor<4xf32> {
  // CHECK-NEXT: the element type f8E4M3FN, at {{.*}}.mlir:[[#@LINE+1]]:{{[0-9]+$}}
  %narrow = "stablehlo.convert"(%x) : (tensor<4xf32>) -> tensor<4xf8E4M3FN>
  // CHECK-NEXT: the custom call @mystery, at {{.*}}.mlir:[[#@LINE+1]]:8, model.py:12:3{{$}}
  %a = "stablehlo.custom_call"(%x) {call_target_name = "mystery"} : (tensor<4xf32>) -> tensor<4xf32>
  %b = "stablehlo.if"(%p) ({
    %c = "stablehlo.custom_call"(%a) {call_target_name = "mystery"} : (tensor<4xf32>) -> tensor<4xf32> loc("f"("model.py":12:3 to :20))
    "stablehlo.return"(%c) : (tensor<4xf32>) -> ()
  }, {
    %c = func.call @receive() : () -> tensor<4xf32>
    "stablehlo.return"(%c) : (tensor<4xf32>) -> ()
  }) : (tensor<i1>) -> tensor<4xf32>
  // CHECK-NEXT: the op stablehlo.infeed, at
  // CHECK-NEXT: the op arith.addf, at {{.*}}.mlir:[[#@LINE+1]]:
  %d = arith.addf %a, %b : tensor<4xf32>
  // CHECK-NEXT: a tensor of more than 17592186044416 elements, at {{.*}}
  %e = "stablehlo.iota"() {iota_dimension = 0} : () -> tensor<99999999x99999999xf32>
  // CHECK-NOT: {{.}}
  return %d : tensor<4xf32>
}

func.func private @receive() -> tensor<4xf32> {
  %token = "stablehlo.after_all"() : () -> !stablehlo.token
  %x:2 = "stablehlo.infeed"(%token) : (!stablehlo.token) -> (tensor<4xf32>, !stablehlo.token)
  return %x#0 : tensor<4xf32>
}

func.func private @never_called() {
  "stablehlo.outfeed"() : () -> ()
  return
}
