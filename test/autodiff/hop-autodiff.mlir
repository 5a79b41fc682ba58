// RUN: hop-opt %s --split-input-file --hop-autodiff | FileCheck %s
// The numbers are checked in RulesTest.cpp; this checks what they cannot show.

// Integers get neither a cotangent nor a gradient.
// CHECK-LABEL: func @signature(%arg0: tensor<f32>, %arg1: tensor<i32>, %arg2: tensor<f32> {hop.cotangent})
// CHECK-SAME: -> (tensor<i32>, tensor<f32>, tensor<f32> {hop.gradient})
// CHECK-NEXT: %[[Y:.*]] = math.exp %arg0
// CHECK-NEXT: %[[DX:.*]] = arith.mulf %arg2, %[[Y]]
// CHECK-NEXT: return %arg1, %[[Y]], %[[DX]]
func.func @signature(%x: tensor<f32>, %n: tensor<i32>) -> (tensor<i32>, tensor<f32>) {
  %y = math.exp %x : tensor<f32>
  return %n, %y : tensor<i32>, tensor<f32>
}

// -----

// CHECK-LABEL: func @gates_are_joined
// CHECK-NOT: hop.pad
// CHECK: %[[DZ:.*]] = hop.concatenate %arg1, %{{.*}}, %arg2 dim 1
// CHECK-NEXT: return %{{.*}}, %{{.*}}, %[[DZ]]
func.func @gates_are_joined(%z: tensor<2x9xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %a = hop.slice %z offsets [0, 0] steps [1, 1] : (tensor<2x9xf32>) -> tensor<2x3xf32>
  %c = hop.slice %z offsets [0, 6] steps [1, 1] : (tensor<2x9xf32>) -> tensor<2x3xf32>
  return %a, %c : tensor<2x3xf32>, tensor<2x3xf32>
}

// -----

// A row that is read through a view, in a branch, in a loop, is added in place.
// CHECK-LABEL: func @row_of_a_table
// CHECK: hop.scan reverse carry(%{{.*}} = %{{.*}}, %[[SUM:.*]] = %{{.*}}) over
// CHECK-NOT: hop.broadcast
// CHECK: %[[OLD:.*]] = hop.dynamic_slice %[[SUM]]
// CHECK: %[[NEW:.*]] = arith.addf %[[OLD]]
// CHECK: hop.dynamic_update_slice %[[SUM]][%{{.*}}], %[[NEW]]
// CHECK: else
// CHECK-NEXT: hop.yield {{.*}}%[[SUM]]
!row = tensor<1x4xf32>
func.func @row_of_a_table(%flat: tensor<4000xf32>, %init: !row, %is: tensor<?xi64>, %ps: tensor<?xi1>) -> !row {
  %r = hop.scan carry(%c = %init) over(%i = %is, %p = %ps) : (!row, tensor<?xi64>, tensor<?xi1>) -> !row {
    %next = hop.cond %p -> !row {
      %table = hop.reshape %flat : (tensor<4000xf32>) -> tensor<1000x4xf32>
      %row = hop.dynamic_slice %table[%i] dims [0] : (tensor<1000x4xf32>, tensor<i64>) -> !row
      %d = arith.subf %row, %c : !row
      hop.yield %d : !row
    } else {
      hop.yield %c : !row
    }
    hop.yield %next : !row
  }
  return %r : !row
}

// -----

// The derivative reads no carry, so any number of trips fits.
// CHECK-LABEL: func @linear_loop_has_no_tape
// CHECK-NOT: tape
// CHECK: return
func.func @linear_loop_has_no_tape(%x: tensor<f32>) -> tensor<f32> {
  %one = arith.constant dense<1.0> : tensor<f32>
  %r = hop.while_loop carry(%v = %x) : (tensor<f32>) -> tensor<f32> {
    %go = arith.cmpf olt, %v, %one : tensor<f32>
    hop.yield %go : tensor<i1>
  } do {
    %twice = arith.addf %v, %v : tensor<f32>
    hop.yield %twice : tensor<f32>
  }
  return %r : tensor<f32>
}

// -----

// %error only decides when to stop, so it has neither a tape nor an adjoint.
// CHECK-LABEL: func @control_carry_is_inactive
// CHECK: hop.while_loop {{.*}} -> (tensor<f32>, tensor<f32>, tensor<i64>, tensor<?xf32>) {
// CHECK: hop.check_tape
// CHECK: hop.while_loop {{.*}} -> (tensor<i64>, tensor<f32>) {
// CHECK-NOT: math.sqrt
func.func @control_carry_is_inactive(%x: tensor<f32>) -> tensor<f32> {
  %small = arith.constant dense<0.1> : tensor<f32>
  %r:2 = hop.while_loop carry(%v = %x, %error = %x) : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>) {
    %go = arith.cmpf ogt, %error, %small : tensor<f32>
    hop.yield %go : tensor<i1>
  } do {
    %next = math.sin %v : tensor<f32>
    %size = math.sqrt %next : tensor<f32>
    hop.yield %next, %size : tensor<f32>, tensor<f32>
  }
  return %r#0 : tensor<f32>
}
