// RUN: hop-opt %s --split-input-file --hop-fuse | FileCheck %s --implicit-check-not=hop.stage

// CHECK-LABEL: @gated_cell
// CHECK: hop.stage [2, 4, 8] reduce sum dims [1] ins({{.*}}) inits(%arg2 :
// CHECK: hop.stage [2, 4] ins({{.*}}) -> tensor<2x4xf32>, tensor<2x4xf32>
!h = tensor<2x4xf32>
!z = tensor<2x8xf32>
func.func @gated_cell(%h: !h, %w: tensor<4x8xf32>, %x: !z, %c: !h) -> (!h, !h) {
  %product = hop.matmul %h, %w : (!h, tensor<4x8xf32>) -> !z
  %sum = arith.addf %product, %x : !z
  %z = hop.sigmoid %sum : !z
  %forget = hop.slice %z offsets [0, 0] steps [1, 1] : (!z) -> !h
  %output = hop.slice %z offsets [0, 4] steps [1, 1] : (!z) -> !h
  %c1 = arith.mulf %forget, %c : !h
  %h1 = arith.mulf %output, %c1 : !h
  return %h1, %c1 : !h, !h
}

// -----

// CHECK-LABEL: @weight_gradient
// CHECK: hop.stage [%{{.*}}, 4, 2, 8] reduce sum dims [0, 2] ins({{.*}}) inits(%arg2 :
!w = tensor<4x8xf32>
func.func @weight_gradient(%hs: tensor<?x4x2xf32>, %dzs: tensor<?x2x8xf32>, %dw: !w) -> !w {
  %each = hop.matmul %hs, %dzs : (tensor<?x4x2xf32>, tensor<?x2x8xf32>) -> tensor<?x4x8xf32>
  %all = hop.reduce sum %each dims [0] : (tensor<?x4x8xf32>) -> !w
  %more = arith.addf %dw, %all : !w
  return %more : !w
}

// -----

// CHECK-LABEL: @value_and_its_reductions
// CHECK: hop.stage [3, 5] reduce {{max, sum|sum, max}} dims [1] {{.*}} -> tensor<3x5xf32>, tensor<3xf32>, tensor<3xf32>
!m = tensor<3x5xf32>
func.func @value_and_its_reductions(%x: !m) -> (!m, tensor<3xf32>, tensor<3xf32>) {
  %y = math.exp %x : !m
  %sum = hop.reduce sum %y dims [1] : (!m) -> tensor<3xf32>
  %max = hop.reduce max %y dims [1] : (!m) -> tensor<3xf32>
  return %y, %sum, %max : !m, tensor<3xf32>, tensor<3xf32>
}

// -----

// Another point's value is needed, so it must have been stored.
// CHECK-LABEL: @transpose_between
// CHECK: hop.stage
// CHECK: hop.transpose
// CHECK: hop.stage
!m = tensor<4x4xf32>
func.func @transpose_between(%x: !m) -> !m {
  %y = math.exp %x : !m
  %turned = hop.transpose %y dims [1, 0] : (!m) -> !m
  %sum = arith.addf %y, %turned : !m
  return %sum : !m
}

// -----

// CHECK-LABEL:   @extents_that_may_differ
// CHECK-COUNT-2: hop.stage
func.func @extents_that_may_differ(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %a = math.exp %x : tensor<?xf32>
  %b = math.exp %y : tensor<?xf32>
  return %a, %b : tensor<?xf32>, tensor<?xf32>
}
