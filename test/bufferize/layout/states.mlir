// RUN: hop-opt %s --hop-assign-layouts=state-arguments=0,-1 | FileCheck %s
// RUN: not hop-opt %s --hop-assign-layouts=state-arguments=1 2>&1 | FileCheck %s --check-prefix=TYPES
// TYPES: has no argument 1 and result 0 of one type

// The old row is read from the result's buffer, and only the new row is written there.
// CHECK:     %[[STATE:.*]] = hop.result 0
// CHECK-NOT: %arg0
// CHECK-NOT: memref.alloc
// CHECK-NOT: memref.copy {{.*}}1000x4
func.func @main(%rows: tensor<1000x4xf32>, %row: tensor<1x4xf32>, %at: tensor<i64>) -> (tensor<1000x4xf32>, tensor<1x4xf32>) {
  %next = hop.dynamic_update_slice %rows[%at], %row dims [0] : (tensor<1000x4xf32>, tensor<i64>, tensor<1x4xf32>) -> tensor<1000x4xf32>
  %old = hop.dynamic_slice %rows[%at] dims [0] : (tensor<1000x4xf32>, tensor<i64>) -> tensor<1x4xf32>
  return %next, %old : tensor<1000x4xf32>, tensor<1x4xf32>
}
