// RUN: hop-opt %s --hop-pack-constants | FileCheck %s

// CHECK-LABEL: @transposed_constant
// CHECK-NEXT:  arith.constant dense<{{\[}}[1.000000e+00, 3.000000e+00], [2.000000e+00, 4.000000e+00]]>
// CHECK-NEXT:  return
!m = tensor<2x2xf32>
func.func @transposed_constant() -> !m {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !m
  %view = hop.transpose %w dims [1, 0] : (!m) -> !m
  %packed = hop.stage [2, 2] ins(%view : !m) -> !m {
  ^bb0(%element: f32):
    hop.yield %element : f32
  }
  return %packed : !m
}

// CHECK-LABEL: @flipped_constant
// CHECK-NEXT:  arith.constant dense<{{\[}}[2.000000e+00, 1.000000e+00], [4.000000e+00, 3.000000e+00]]>
// CHECK-NEXT:  return
func.func @flipped_constant() -> !m {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !m
  %view = hop.flip %w dims [1] : (!m) -> !m
  %packed = hop.stage [2, 2] ins(%view : !m) -> !m {
  ^bb0(%element: f32):
    hop.yield %element : f32
  }
  return %packed : !m
}

// CHECK-LABEL: @transposed_argument
// CHECK:       hop.stage
func.func @transposed_argument(%w: !m) -> !m {
  %view = hop.transpose %w dims [1, 0] : (!m) -> !m
  %packed = hop.stage [2, 2] ins(%view : !m) -> !m {
  ^bb0(%element: f32):
    hop.yield %element : f32
  }
  return %packed : !m
}
