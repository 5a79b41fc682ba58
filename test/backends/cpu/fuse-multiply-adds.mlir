// RUN: hop-opt %s --split-input-file --hop-fuse-multiply-adds | FileCheck %s

// The next step waits for the product of the carry.
// CHECK-LABEL: @average
// CHECK:       arith.mulf %{{.*}}, %arg1 : tensor<f32>
// CHECK:       arith.mulf %{{.*}}, %arg0 fastmath<contract>
// CHECK:       arith.addf {{.*}} fastmath<contract>
!s = tensor<f32>
func.func @average(%a: !s, %b: !s, %xs: tensor<9xf32>) -> !s {
  %last = hop.scan carry(%y = %a) over(%x = %xs) : (!s, tensor<9xf32>) -> !s {
    %new = arith.mulf %x, %b : !s
    %old = arith.mulf %y, %a : !s
    %next = arith.addf %new, %old : !s
    hop.yield %next : !s
  }
  return %last : !s
}

// -----

// CHECK-LABEL: @would_lengthen_the_chain
// CHECK-NOT:   fastmath
!s = tensor<f32>
func.func @would_lengthen_the_chain(%a: !s, %xs: tensor<9xf32>) -> !s {
  %last = hop.scan carry(%y = %a) over(%x = %xs) : (!s, tensor<9xf32>) -> !s {
    %square = arith.mulf %x, %x : !s
    %next = arith.addf %y, %square : !s
    hop.yield %next : !s
  }
  return %last : !s
}

// -----

// CHECK-LABEL: @product_with_another_use
// CHECK-NOT:   fastmath
!v = tensor<8xf32>
func.func @product_with_another_use(%a: !v, %b: !v) -> (!v, !v) {
  %product = arith.mulf %a, %b : !v
  %sum = arith.addf %product, %a : !v
  return %product, %sum : !v, !v
}

// -----

// CHECK-LABEL: @decides_a_maximum
// CHECK-NOT:   fastmath
!v = tensor<8xf32>
func.func @decides_a_maximum(%a: !v, %b: !v) -> tensor<f32> {
  %product = arith.mulf %a, %b : !v
  %sum = arith.addf %product, %a : !v
  %negated = arith.negf %sum : !v
  %max = hop.reduce max %negated dims [0] : (!v) -> tensor<f32>
  return %max : tensor<f32>
}
