// RUN: hop-opt %s --split-input-file --hop-fuse --hop-fuse-product-epilogues | FileCheck %s --implicit-check-not=hop.stage --implicit-check-not=epilogue

!h = tensor<8x256xf32>
// CHECK-LABEL: @cell
// CHECK: hop.stage [8, 256, 256] reduce sum dims [1] {{.*}} inits(%arg2 :
// CHECK: } epilogue {
// CHECK: math.tanh
func.func @cell(%h: !h, %w: tensor<256x256xf32>, %x: !h) -> !h {
  %product = hop.matmul %h, %w : (!h, tensor<256x256xf32>) -> !h
  %sum = arith.addf %product, %x : !h
  %next = math.tanh %sum : !h
  return %next : !h
}

// -----

!h = tensor<8x512xf32>
// CHECK-LABEL: @too_long_to_repeat
// CHECK: hop.stage [8, 512, 512] reduce
// CHECK: hop.stage [8, 512] ins
func.func @too_long_to_repeat(%h: !h, %w: tensor<512x512xf32>) -> !h {
  %product = hop.matmul %h, %w : (!h, tensor<512x512xf32>) -> !h
  %a = math.tanh %product : !h
  %b = math.exp %a : !h
  %c = math.sin %b : !h
  return %c : !h
}
