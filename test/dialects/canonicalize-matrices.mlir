// RUN: hop-opt %s --hop-simplify | FileCheck %s

!one = tensor<3x3xf32>
!many = tensor<5x3x3xf32>

// CHECK-LABEL: @shared_matrix_is_factored_once
// CHECK: %[[LU:.*]] = hop.lu %arg0 : (tensor<3x3xf32>)
// CHECK: hop.broadcast %[[LU]]
func.func @shared_matrix_is_factored_once(%a: !one) -> tensor<5x4x3xf32> {
  %0 = hop.broadcast %a dims [1, 2] : (!one) -> !many
  %1 = hop.lu %0 : (!many) -> tensor<5x4x3xf32>
  return %1 : tensor<5x4x3xf32>
}

// CHECK-LABEL: @repeated_rows_are_no_shared_matrix
// CHECK: hop.lu {{.*}} : (tensor<3x3x3xf32>)
func.func @repeated_rows_are_no_shared_matrix(%a: !one) -> tensor<3x4x3xf32> {
  %0 = hop.broadcast %a dims [0, 2] : (!one) -> tensor<3x3x3xf32>
  %1 = hop.lu %0 : (tensor<3x3x3xf32>) -> tensor<3x4x3xf32>
  return %1 : tensor<3x4x3xf32>
}

// CHECK-LABEL: @vectors_become_columns
// CHECK: hop.solve_triangular upper %arg0, {{.*}} -> tensor<3x5xf32>
func.func @vectors_become_columns(%a: !one, %b: tensor<5x3x1xf32>) -> tensor<5x3x1xf32> {
  %0 = hop.broadcast %a dims [1, 2] : (!one) -> !many
  %1 = hop.solve_triangular upper %0, %b : (!many, tensor<5x3x1xf32>) -> tensor<5x3x1xf32>
  return %1 : tensor<5x3x1xf32>
}

// CHECK-LABEL: @matrices_stay_a_batch
// CHECK: hop.solve_triangular upper {{.*}} -> tensor<5x3x2xf32>
func.func @matrices_stay_a_batch(%a: !one, %b: tensor<5x3x2xf32>) -> tensor<5x3x2xf32> {
  %0 = hop.broadcast %a dims [1, 2] : (!one) -> !many
  %1 = hop.solve_triangular upper %0, %b : (!many, tensor<5x3x2xf32>) -> tensor<5x3x2xf32>
  return %1 : tensor<5x3x2xf32>
}
