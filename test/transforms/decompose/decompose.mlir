// RUN: hop-opt %s --hop-decompose | FileCheck %s

// CHECK-LABEL: @gather_clamps
// CHECK:       hop.scan over(%{{.*}} = %arg1)
// CHECK:         arith.minsi %{{.*}}, %c9
// CHECK:         %[[START:.*]] = arith.maxsi
// CHECK-NOT:     hop.cond
// CHECK:         hop.dynamic_slice %arg0[%[[START]]] dims [0] in_bounds
func.func @gather_clamps(%table: tensor<10x4xf32>, %is: tensor<3xi32>) -> tensor<3x4xf32> {
  %rows = hop.gather %table[%is] : (tensor<10x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  return %rows : tensor<3x4xf32>
}

// CHECK-LABEL: @computed_indices_are_clamped_first
// CHECK:       arith.minsi {{.*}} : tensor<64xi32>
// CHECK:       %[[CLAMPED:.*]] = arith.maxsi {{.*}} : tensor<64xi32>
// CHECK:       hop.scan over(%{{.*}} = %[[CLAMPED]])
// CHECK-NOT:     arith.minsi
// CHECK:         hop.dynamic_slice {{.*}} in_bounds
func.func @computed_indices_are_clamped_first(%table: tensor<10xf32>, %is: tensor<64xi32>) -> tensor<64xf32> {
  %doubled = arith.addi %is, %is : tensor<64xi32>
  %picked = hop.gather %table[%doubled] : (tensor<10xf32>, tensor<64xi32>) -> tensor<64xf32>
  return %picked : tensor<64xf32>
}

// CHECK-LABEL: @input_that_may_be_empty
// CHECK:       hop.cond
// CHECK-NEXT:    hop.dynamic_slice {{.*}} in_bounds
// CHECK:       } else {
// CHECK-NEXT:    arith.constant dense<0.0
func.func @input_that_may_be_empty(%xs: tensor<?xf32>, %i: tensor<i64>) -> tensor<1xf32> {
  %x = hop.dynamic_slice %xs[%i] dims [0] : (tensor<?xf32>, tensor<i64>) -> tensor<1xf32>
  return %x : tensor<1xf32>
}

// CHECK-LABEL: @gradient_rules_go
// CHECK-NEXT:    return %arg0
func.func @gradient_rules_go(%x: tensor<f32>) -> tensor<f32> {
  %y = hop.stop_gradient %x : tensor<f32>
  return %y : tensor<f32>
}
