// RUN: hop-opt %s --split-input-file --hop-fuse --hop-fuse-pieces | FileCheck %s

// CHECK-LABEL: @stencil
// CHECK-NOT:   hop.{{pad|concatenate}}
// CHECK:       hop.stage [256] ins({{.*}} : tensor<255xf32>, tensor<255xf32>)
// CHECK:         hop.piece %{{.*}} at [1] else
// CHECK:         hop.piece %{{.*}} at [0] else
func.func @stencil(%u: tensor<256xf32>) -> tensor<256xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %p = hop.pad %u, %zero low [1] high [1] interior [0] : (tensor<256xf32>, tensor<f32>) -> tensor<258xf32>
  %left = hop.slice %p offsets [0] steps [1] : (tensor<258xf32>) -> tensor<256xf32>
  %right = hop.slice %p offsets [2] steps [1] : (tensor<258xf32>) -> tensor<256xf32>
  %sum = arith.addf %left, %right : tensor<256xf32>
  return %sum : tensor<256xf32>
}

// -----

// CHECK-LABEL: @stored_anyway
// CHECK:       hop.concatenate
// CHECK-NOT:   hop.piece
func.func @stored_anyway(%u: tensor<256xf32>) -> (tensor<257xf32>, tensor<257xf32>) {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %p = hop.pad %u, %zero low [1] high [0] interior [0] : (tensor<256xf32>, tensor<f32>) -> tensor<257xf32>
  %square = arith.mulf %p, %p : tensor<257xf32>
  return %p, %square : tensor<257xf32>, tensor<257xf32>
}

// -----

// CHECK-LABEL: @mostly_edges
// CHECK:       hop.concatenate
// CHECK-NOT:   hop.piece
func.func @mostly_edges(%a: tensor<64x7xf32>, %b: tensor<64x1xf32>) -> tensor<64x8xf32> {
  %both = hop.concatenate %a, %b dim 1 : (tensor<64x7xf32>, tensor<64x1xf32>) -> tensor<64x8xf32>
  %negated = arith.negf %both : tensor<64x8xf32>
  return %negated : tensor<64x8xf32>
}
