// RUN: hop-opt %s --split-input-file --hop-fuse --hop-scan-to-while --hop-assign-layouts=rotate-carries --hop-plan-buffers --hop-verify-buffers | FileCheck %s

// CHECK-LABEL: @leapfrog
// CHECK:       hop.while_loop counted carry(%{{.*}} = %{{.*}}, %[[OLD:.*]] = %{{.*}}, %[[NEW:.*]] = %{{.*}}) : (index, index, index)
// CHECK-NOT:     memref.copy
// CHECK:         hop.yield %{{.*}}, %[[NEW]], %[[OLD]] : index, index, index
!state = tensor<1000xf32>
func.func @leapfrog(%start: !state) -> !state {
  %last:2 = hop.scan carry(%old = %start, %u = %start) length(9) : (!state, !state) -> (!state, !state) {
    %next = arith.addf %old, %u : !state
    hop.yield %u, %next : !state, !state
  }
  return %last#1 : !state
}

// -----

// CHECK-LABEL: @needs_a_spare
// CHECK:       memref.view {{.*}} to memref<2x1000xf32>
// CHECK:       hop.while_loop
// CHECK-NOT:     memref.copy
// CHECK:         hop.yield %{{.*}} : index, index, index
!state = tensor<1000xf32>
func.func @needs_a_spare(%start: !state) -> !state {
  %last = hop.scan carry(%u = %start) length(9) : (!state) -> !state {
    %mirrored = hop.flip %u dims [0] : (!state) -> !state
    %next = arith.addf %mirrored, %u : !state
    hop.yield %next : !state
  }
  return %last : !state
}

// -----

// CHECK-LABEL: @stays_in_place
// CHECK:       hop.while_loop {{.*}} : (index, memref<1000xf32>, memref<4xf32>, memref<4xf32>)
!state = tensor<1000xf32>
!small = tensor<4xf32>
func.func @stays_in_place(%start: !state, %x: !small, %y: !small) -> (!state, !small) {
  %last:3 = hop.scan carry(%u = %start, %a = %x, %b = %y) length(9) : (!state, !small, !small) -> (!state, !small, !small) {
    %next = arith.addf %u, %u : !state
    hop.yield %next, %b, %a : !state, !small, !small
  }
  return %last#0, %last#1 : !state, !small
}
