// RUN: hop-opt %s --split-input-file --hop-simplify | FileCheck %s

// CHECK-LABEL: @last_columns
// CHECK-SAME:  (%[[A:.*]]: tensor<4x8xf32>, %[[B:.*]]: tensor<8x12xf32>)
// CHECK-NEXT:  %[[PART:.*]] = hop.slice %[[B]] {{.*}} -> tensor<8x5xf32>
// CHECK-NEXT:  %[[PRODUCT:.*]] = hop.matmul %[[A]], %[[PART]]
// CHECK-NEXT:  %[[Y:.*]] = math.tanh %[[PRODUCT]] : tensor<4x5xf32>
// CHECK-NEXT:  return %[[Y]]
func.func @last_columns(%a: tensor<4x8xf32>, %b: tensor<8x12xf32>) -> tensor<4x5xf32> {
  %all = hop.matmul %a, %b : (tensor<4x8xf32>, tensor<8x12xf32>) -> tensor<4x12xf32>
  %y = math.tanh %all : tensor<4x12xf32>
  %part = hop.slice %y offsets [0, 7] steps [1, 1] : (tensor<4x12xf32>) -> tensor<4x5xf32>
  return %part : tensor<4x5xf32>
}

// -----

// Positions 2 to 5 read 4 to 12 of the input.
// CHECK-LABEL: @inner_positions
// CHECK:       hop.slice %{{.*}} offsets [0, 0, 4] {{.*}} -> tensor<1x2x9xf32>
// CHECK:       hop.convolution {{.*}} -> tensor<1x3x4xf32>
// CHECK-NEXT:  return
func.func @inner_positions(%x: tensor<1x2x17xf32>, %k: tensor<3x2x3xf32>) -> tensor<1x3x4xf32> {
  %all = hop.convolution %x, %k strides [2] dilations [1]
      : (tensor<1x2x17xf32>, tensor<3x2x3xf32>) -> tensor<1x3x8xf32>
  %part = hop.slice %all offsets [0, 0, 2] steps [1, 1, 1] : (tensor<1x3x8xf32>) -> tensor<1x3x4xf32>
  return %part : tensor<1x3x4xf32>
}

// -----

// Gates together read everything, and stay one product.
// CHECK-LABEL: @gates
// CHECK-NEXT:  hop.matmul {{.*}} -> tensor<4x12xf32>
// CHECK-NOT:   hop.matmul
func.func @gates(%a: tensor<4x8xf32>, %b: tensor<8x12xf32>) -> (tensor<4x6xf32>, tensor<4x6xf32>) {
  %all = hop.matmul %a, %b : (tensor<4x8xf32>, tensor<8x12xf32>) -> tensor<4x12xf32>
  %left = hop.slice %all offsets [0, 0] steps [1, 1] : (tensor<4x12xf32>) -> tensor<4x6xf32>
  %right = hop.slice %all offsets [0, 6] steps [1, 1] : (tensor<4x12xf32>) -> tensor<4x6xf32>
  return %left, %right : tensor<4x6xf32>, tensor<4x6xf32>
}

// -----

// CHECK-LABEL: @also_read_whole
// CHECK-NEXT:  hop.matmul {{.*}} -> tensor<4x12xf32>
// CHECK-NOT:   hop.matmul
func.func @also_read_whole(%a: tensor<4x8xf32>, %b: tensor<8x12xf32>) -> (tensor<4x6xf32>, tensor<4x12xf32>) {
  %all = hop.matmul %a, %b : (tensor<4x8xf32>, tensor<8x12xf32>) -> tensor<4x12xf32>
  %left = hop.slice %all offsets [0, 0] steps [1, 1] : (tensor<4x12xf32>) -> tensor<4x6xf32>
  return %left, %all : tensor<4x6xf32>, tensor<4x12xf32>
}
