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
