// RUN: hop-opt %s --split-input-file --hop-jvp=wrt=0 --verify-diagnostics | FileCheck %s
// The numbers are checked in RulesTest.cpp; this checks what they cannot show.

// Integers get no tangent, and a constant factor adds no term.
// CHECK-LABEL: func @signature(%arg0: tensor<f32>, %arg1: tensor<f32>, %arg2: tensor<i32>, %arg3: tensor<f32>)
// CHECK-NEXT: %[[Y:.*]] = arith.mulf %arg0, %arg1
// CHECK-NEXT: %[[DY:.*]] = arith.mulf %arg3, %arg1
// CHECK-NEXT: return %arg2, %[[Y]], %[[DY]]
func.func @signature(%x: tensor<f32>, %w: tensor<f32>, %n: tensor<i32>) -> (tensor<i32>, tensor<f32>) {
  %y = arith.mulf %x, %w : tensor<f32>
  return %n, %y : tensor<i32>, tensor<f32>
}

// -----

// The loop stays one, and only the carry that varies gains a tangent.
// CHECK-LABEL: func @one_loop
// CHECK: %[[R:.*]]:3 = hop.scan carry(%{{.*}} = %arg0, %{{.*}} = %arg1, %{{.*}} = %arg2) length(9) checkpoint(3)
// CHECK-NOT: hop.scan
// CHECK: return %[[R]]#0, %[[R]]#2
!s = tensor<f32>
func.func @one_loop(%x: !s, %t0: !s) -> !s {
  %r:2 = hop.scan carry(%h = %x, %t = %t0) length(9) checkpoint(3) : (!s, !s) -> (!s, !s) {
    %next = arith.mulf %h, %t : !s
    %later = math.cos %t : !s
    hop.yield %next, %later : !s, !s
  }
  return %r#0 : !s
}

// -----

// The op stays, and its rule reads its result.
// CHECK-LABEL: func @custom_rule
// CHECK-NEXT: %[[Y:.*]] = hop.custom_jvp %arg0
// CHECK: tangent
// CHECK: hop.yield
// CHECK: %[[DY:.*]] = arith.mulf %[[Y]], %arg1
// CHECK-NEXT: return %[[Y]], %[[DY]]
!s = tensor<f32>
func.func @custom_rule(%x: !s) -> !s {
  %y = hop.custom_jvp %x : (!s) -> !s {
  ^bb0(%in: !s):
    %out = math.floor %in : !s
    hop.yield %out : !s
  } tangent {
  ^bb0(%in: !s, %out: !s, %dx: !s):
    %dy = arith.mulf %out, %dx : !s
    hop.yield %dy : !s
  }
  return %y : !s
}

// -----

// CHECK-LABEL: func @callback_stays_single
// CHECK-NEXT: hop.callback %arg1(%arg0) : tensor<i64>, (tensor<f32>) -> ()
// CHECK-NEXT: return %arg0, %arg2
func.func @callback_stays_single(%x: tensor<f32>, %handle: tensor<i64>) -> tensor<f32> {
  hop.callback %handle(%x) : tensor<i64>, (tensor<f32>) -> ()
  return %x : tensor<f32>
}

// -----

func.func @main(%x: tensor<f32>, %handle: tensor<i64>) -> tensor<f32> {
  // expected-error @+1 {{'hop.callback' op has no derivative rule, but a tangent must pass through it}}
  %y = hop.callback %handle(%x) : tensor<i64>, (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
