// hop-opt converts StableHLO as it reads it, into the IR that a user of Hop would have written.

// RUN: hop-opt %s | FileCheck %s --implicit-check-not=hop.gather --implicit-check-not=hop.scan
// RUN: hop-opt %s --hop-cpu-pipeline | FileCheck %s --check-prefix=PASSES
// PASSES: hop.stage

// CHECK-LABEL: func.func @main
func.func @main(%x: tensor<8x4xf32>, %at: tensor<1xi32>, %rows: tensor<3x1xi32>, %steps: tensor<3x4xf32>, %skip: tensor<i1>) -> tensor<f32> {
  // One window is a slice or an update.
  // CHECK: hop.dynamic_slice
  %row = "stablehlo.gather"(%x, %at) <{dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [0], start_index_map = [0]>, slice_sizes = array<i64: 1, 4>}> : (tensor<8x4xf32>, tensor<1xi32>) -> tensor<4xf32>
  // CHECK: hop.matmul
  %scores = "stablehlo.dot_general"(%x, %row) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}> : (tensor<8x4xf32>, tensor<4xf32>) -> tensor<8xf32>
  // CHECK: hop.dynamic_update_slice
  %set = "stablehlo.scatter"(%x, %at, %scores) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [1], scatter_dims_to_operand_dims = [1]>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    "stablehlo.return"(%new) : (tensor<f32>) -> ()
  }) : (tensor<8x4xf32>, tensor<1xi32>, tensor<8xf32>) -> tensor<8x4xf32>
  // CHECK: hop.scatter_add
  %added = "stablehlo.scatter"(%set, %rows, %steps) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = "stablehlo.add"(%old, %new) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%sum) : (tensor<f32>) -> ()
  }) : (tensor<8x4xf32>, tensor<3x1xi32>, tensor<3x4xf32>) -> tensor<8x4xf32>
  // CHECK: hop.cond %arg4
  // CHECK: hop.reduce max
  // CHECK-NOT: arith.maximumf
  %lowest = "stablehlo.constant"() <{value = dense<0xFF800000> : tensor<f32>}> : () -> tensor<f32>
  %index = "stablehlo.convert"(%skip) : (tensor<i1>) -> tensor<i32>
  %result = "stablehlo.case"(%index) ({
    %peak = "stablehlo.reduce"(%added, %lowest) <{dimensions = array<i64: 1, 0>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %larger = "stablehlo.maximum"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%larger) : (tensor<f32>) -> ()
    }) : (tensor<8x4xf32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%peak) : (tensor<f32>) -> ()
  }, {
    "stablehlo.return"(%lowest) : (tensor<f32>) -> ()
  }) : (tensor<i32>) -> tensor<f32>
  return %result : tensor<f32>
}
