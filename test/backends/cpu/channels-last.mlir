// RUN: hop-opt %s --hop-channels-last | FileCheck %s

!x = tensor<1x1x1x9xf32>
!first = tensor<1x16x1x2xf32>
!middle = tensor<1x1x16x8xf32>
!second = tensor<16x1x1x2xf32>
!apart = tensor<16x1x1x8xf32>
!y = tensor<16x1x1x7xf32>
#weights = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0,
                  1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : tensor<32xf32>

// CHECK-LABEL: @chain
// CHECK:         hop.matmul
// CHECK:         %[[SUMS:.*]] = hop.reduce sum
// CHECK:         %[[SAME:.*]] = hop.reshape %[[SUMS]]
// CHECK:         math.tanh %[[SAME]] : tensor<1x1x8x16xf32>
// CHECK:         arith.mulf {{.*}} : tensor<1x7x2x16xf32>
// CHECK-NOT:     hop.convolution
func.func @chain(%x: !x) -> !y {
  %w = arith.constant #weights
  %k = hop.reshape %w : (tensor<32xf32>) -> !first
  %l = hop.reshape %w : (tensor<32xf32>) -> !second
  %a = hop.convolution %x, %k strides [1] dilations [1] : (!x, !first) -> !middle
  %b = math.tanh %a : !middle
  %c = hop.reshape %b : (!middle) -> !apart
  %d = hop.convolution %c, %l strides [1] dilations [1] : (!apart, !second) -> !y
  return %d : !y
}

// The result would have to be transposed back.
// CHECK-LABEL: @alone
// CHECK:         hop.convolution
func.func @alone(%x: !x) -> !middle {
  %w = arith.constant #weights
  %k = hop.reshape %w : (tensor<32xf32>) -> !first
  %a = hop.convolution %x, %k strides [1] dilations [1] : (!x, !first) -> !middle
  %b = math.tanh %a : !middle
  return %b : !middle
}

// CHECK-LABEL: @kernels_are_arguments
// CHECK-COUNT-2: hop.convolution
func.func @kernels_are_arguments(%x: !x, %k: !first, %l: !second) -> !y {
  %a = hop.convolution %x, %k strides [1] dilations [1] : (!x, !first) -> !middle
  %c = hop.reshape %a : (!middle) -> !apart
  %d = hop.convolution %c, %l strides [1] dilations [1] : (!apart, !second) -> !y
  return %d : !y
}
