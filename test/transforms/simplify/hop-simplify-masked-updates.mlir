// RUN: hop-opt %s --hop-simplify | FileCheck %s

!buffer = tensor<100xf32>
!mask = tensor<100xi1>

// CHECK-LABEL: @small_window
// CHECK-DAG: %[[MASK:.*]] = hop.dynamic_slice %arg0[%arg2]
// CHECK-DAG: %[[OLD:.*]] = hop.dynamic_slice %arg1[%arg2]
// CHECK: %[[PART:.*]] = arith.select %[[MASK]], %[[OLD]], %arg3
// CHECK: %[[NEW:.*]] = hop.dynamic_update_slice %arg1[%arg2], %[[PART]]
// CHECK-NEXT: return %[[NEW]]
func.func @small_window(%p: !mask, %old: !buffer, %at: tensor<i64>, %x: tensor<2xf32>) -> !buffer {
  %new = hop.dynamic_update_slice %old[%at], %x dims [0] : (!buffer, tensor<i64>, tensor<2xf32>) -> !buffer
  %r = arith.select %p, %old, %new : !mask, !buffer
  return %r : !buffer
}

// CHECK-LABEL: @large_window
// CHECK: arith.select {{.*}} tensor<100xf32>
func.func @large_window(%p: !mask, %old: !buffer, %at: tensor<i64>, %x: tensor<60xf32>) -> !buffer {
  %new = hop.dynamic_update_slice %old[%at], %x dims [0] : (!buffer, tensor<i64>, tensor<60xf32>) -> !buffer
  %r = arith.select %p, %new, %old : !mask, !buffer
  return %r : !buffer
}

// CHECK-LABEL: @another_buffer
// CHECK: arith.select {{.*}} tensor<100xf32>
func.func @another_buffer(%p: !mask, %old: !buffer, %other: !buffer, %at: tensor<i64>, %x: tensor<2xf32>) -> !buffer {
  %new = hop.dynamic_update_slice %old[%at], %x dims [0] : (!buffer, tensor<i64>, tensor<2xf32>) -> !buffer
  %r = arith.select %p, %new, %other : !mask, !buffer
  return %r : !buffer
}

// CHECK-LABEL: @add_window
// CHECK: %[[OLD:.*]] = hop.dynamic_slice %arg0[%arg1]
// CHECK: %[[SUM:.*]] = arith.addf %[[OLD]], %arg2 : tensor<2xf32>
// CHECK: %[[NEW:.*]] = hop.dynamic_update_slice %arg0[%arg1], %[[SUM]]
// CHECK-NEXT: return %[[NEW]]
func.func @add_window(%total: !buffer, %at: tensor<i64>, %x: tensor<2xf32>) -> !buffer {
  %zeros = arith.constant dense<0.0> : !buffer
  %term = hop.dynamic_update_slice %zeros[%at], %x dims [0] : (!buffer, tensor<i64>, tensor<2xf32>) -> !buffer
  %r = arith.addf %term, %total : !buffer
  return %r : !buffer
}

// Two rows may meet, and must then be added to each other first.
// CHECK-LABEL: @add_two_rows
// CHECK: arith.addf {{.*}} tensor<100xf32>
func.func @add_two_rows(%total: !buffer, %at: tensor<2xi64>, %x: tensor<2xf32>) -> !buffer {
  %zeros = arith.constant dense<0.0> : !buffer
  %term = hop.scatter_add %zeros[%at], %x : (!buffer, tensor<2xi64>, tensor<2xf32>) -> !buffer
  %r = arith.addf %total, %term : !buffer
  return %r : !buffer
}

// CHECK-LABEL: @mask_within_a_scatter
// CHECK: arith.select {{.*}} tensor<4x100xf32>
func.func @mask_within_a_scatter(%p: !mask, %old: tensor<4x100xf32>, %at: tensor<4xi64>, %x: tensor<4xf32>) -> tensor<4x100xf32> {
  %new = hop.scatter_add %old[%at], %x batch_dims 1 : (tensor<4x100xf32>, tensor<4xi64>, tensor<4xf32>) -> tensor<4x100xf32>
  %all = hop.broadcast %p dims [1] : (!mask) -> tensor<4x100xi1>
  %r = arith.select %all, %new, %old : tensor<4x100xi1>, tensor<4x100xf32>
  return %r : tensor<4x100xf32>
}

// A step reads an element that another step may have been kept from writing.
// CHECK-LABEL: @steps_read_each_other
// CHECK: arith.select {{.*}} tensor<4x100xf32>
func.func @steps_read_each_other(%p: tensor<4xi1>, %old: tensor<4x100xf32>, %ats: tensor<4xi64>, %from: tensor<i64>) -> tensor<4x100xf32> {
  %new = hop.scan carry(%all = %old) over(%at = %ats) : (tensor<4x100xf32>, tensor<4xi64>) -> tensor<4x100xf32> {
    %x = hop.dynamic_slice %all[%from, %at] dims [0, 1] : (tensor<4x100xf32>, tensor<i64>, tensor<i64>) -> tensor<1x1xf32>
    %next = hop.dynamic_update_slice %all[%at, %from], %x dims [0, 1] : (tensor<4x100xf32>, tensor<i64>, tensor<i64>, tensor<1x1xf32>) -> tensor<4x100xf32>
    hop.yield %next : tensor<4x100xf32>
  }
  %all = hop.broadcast %p dims [0] : (tensor<4xi1>) -> tensor<4x100xi1>
  %r = arith.select %all, %new, %old : tensor<4x100xi1>, tensor<4x100xf32>
  return %r : tensor<4x100xf32>
}

// The inner loop may end only because of what an earlier step wrote.
// CHECK-LABEL: @step_has_a_loop
// CHECK: arith.select {{.*}} tensor<100xf32>
func.func @step_has_a_loop(%p: tensor<i1>, %old: !buffer, %ats: tensor<4xi64>, %from: tensor<i64>, %limit: tensor<f32>) -> !buffer {
  %new = hop.scan carry(%all = %old) over(%at = %ats) : (!buffer, tensor<4xi64>) -> !buffer {
    %read = hop.dynamic_slice %all[%at] dims [0] : (!buffer, tensor<i64>) -> tensor<1xf32>
    %x = hop.reshape %read : (tensor<1xf32>) -> tensor<f32>
    %grown = hop.while_loop carry(%v = %x) : (tensor<f32>) -> tensor<f32> {
      %go = arith.cmpf olt, %v, %limit : tensor<f32>
      hop.yield %go : tensor<i1>
    } do {
      %twice = arith.addf %v, %v : tensor<f32>
      hop.yield %twice : tensor<f32>
    }
    %y = hop.reshape %grown : (tensor<f32>) -> tensor<1xf32>
    %next = hop.dynamic_update_slice %all[%from], %y dims [0] : (!buffer, tensor<i64>, tensor<1xf32>) -> !buffer
    hop.yield %next : !buffer
  }
  %all = hop.broadcast %p dims [] : (tensor<i1>) -> !mask
  %r = arith.select %all, %new, %old : !mask, !buffer
  return %r : !buffer
}
