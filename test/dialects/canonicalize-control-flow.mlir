// RUN: hop-opt %s --canonicalize --cse | FileCheck %s
// RUN: hop-opt %s --hop-simplify=hoist=false | FileCheck %s

!v = tensor<4xf32>
!s = tensor<?x4xf32>

// Two carries that feed only each other go, with the input that they read.
// CHECK-LABEL: @dead_cycle
// CHECK-SAME: (%[[A:.*]]: tensor<4xf32>, %{{.*}}: tensor<4xf32>, %[[XS:.*]]: tensor<?x4xf32>)
// CHECK: %[[N:.*]] = tensor.dim %[[XS]]
// CHECK: hop.scan carry(%{{[a-z0-9]*}} = %[[A]]) length(%[[N]])
// CHECK-NEXT: math.tanh
// CHECK-NEXT: hop.yield
func.func @dead_cycle(%a: !v, %b: !v, %xs: !s) -> !v {
  %r:4 = hop.scan carry(%p = %b, %h = %a, %q = %b) over(%x = %xs) : (!v, !v, !v, !s) -> (!v, !v, !v, !s) {
    %n = math.tanh %h : !v
    %m = arith.addf %p, %x : !v
    hop.yield %q, %n, %m, %m : !v, !v, !v, !v
  }
  return %r#1 : !v
}

// A carry whose result is unused stays if an output reads it.
// CHECK-LABEL: @live_through_output
// CHECK: hop.scan carry(%{{.*}} = %arg0, %{{.*}} = %arg1) length(3)
func.func @live_through_output(%a: !v, %b: !v) -> tensor<3x4xf32> {
  %r:3 = hop.scan carry(%p = %a, %q = %b) length(3) : (!v, !v) -> (!v, !v, tensor<3x4xf32>) {
    hop.yield %q, %p, %p : !v, !v, !v
  }
  return %r#2 : tensor<3x4xf32>
}

// CHECK-LABEL: @dead_through_nested_ops
// CHECK-NOT: math.exp
// CHECK: math.tanh
// CHECK-NOT: math.exp
func.func @dead_through_nested_ops(%a: !v, %b: !v, %p: tensor<i1>) -> !v {
  %r:2 = hop.scan carry(%h = %a, %acc = %b) length(3) : (!v, !v) -> (!v, !v) {
    %i:2 = hop.scan carry(%h2 = %h, %acc2 = %acc) length(2) : (!v, !v) -> (!v, !v) {
      %c:2 = hop.cond %p -> (!v, !v) {
        %t = math.tanh %h2 : !v
        %e = math.exp %acc2 : !v
        hop.yield %t, %e : !v, !v
      } else {
        hop.yield %h2, %acc2 : !v, !v
      }
      hop.yield %c#0, %c#1 : !v, !v
    }
    hop.yield %i#0, %i#1 : !v, !v
  }
  return %r#0 : !v
}

// CHECK-LABEL: @pass_through
// CHECK: %[[R:.*]] = hop.scan carry(%[[H:[a-z0-9]*]] = %arg0) length(3)
// CHECK-NEXT: arith.mulf %[[H]], %arg1
// CHECK: return %[[R]], %arg1
func.func @pass_through(%a: !v, %w: !v) -> (!v, !v) {
  %r:2 = hop.scan carry(%h = %a, %k = %w) length(3) : (!v, !v) -> (!v, !v) {
    %n = arith.mulf %h, %k : !v
    hop.yield %n, %k : !v, !v
  }
  return %r#0, %r#1 : !v, !v
}

// The third carry starts like the others but then goes its own way.
// CHECK-LABEL: @equal_carries
// CHECK: %[[R:.*]]:2 = hop.scan
// CHECK: return %[[R]]#0, %[[R]]#0, %[[R]]#1
func.func @equal_carries(%a: !v) -> (!v, !v, !v) {
  %r:3 = hop.scan carry(%p = %a, %q = %a, %u = %a) length(3) : (!v, !v, !v) -> (!v, !v, !v) {
    %p1 = math.tanh %p : !v
    %q1 = math.tanh %q : !v
    %u1 = math.exp %u : !v
    hop.yield %p1, %q1, %u1 : !v, !v, !v
  }
  return %r#0, %r#1, %r#2 : !v, !v, !v
}

// %p and %q agree for one step only, since %q then reads %u.
// CHECK-LABEL: @carries_that_part_later
// CHECK: %{{.*}}:3 = hop.scan
func.func @carries_that_part_later(%a: !v) -> (!v, !v) {
  %r:3 = hop.scan carry(%p = %a, %q = %a, %u = %a) length(3) : (!v, !v, !v) -> (!v, !v, !v) {
    %p1 = math.tanh %p : !v
    %q1 = math.tanh %u : !v
    %u1 = math.exp %u : !v
    hop.yield %p1, %q1, %u1 : !v, !v, !v
  }
  return %r#0, %r#1 : !v, !v
}

// CHECK-LABEL: @forwarded_outputs
// CHECK: %[[W:.*]] = hop.broadcast %arg0 dims [1]
// CHECK: %[[R:.*]] = hop.scan over(%[[X:[a-z0-9]*]] = %arg1) :
// CHECK-NEXT: arith.mulf %[[X]], %[[X]]
// CHECK: return %[[R]], %[[R]], %arg1, %[[W]]
func.func @forwarded_outputs(%w: !v, %xs: !s) -> (!s, !s, !s, !s) {
  %r:4 = hop.scan over(%x = %xs, %y = %xs) : (!s, !s) -> (!s, !s, !s, !s) {
    %n = arith.mulf %x, %y : !v
    hop.yield %n, %n, %y, %w : !v, !v, !v, !v
  }
  return %r#0, %r#1, %r#2, %r#3 : !s, !s, !s, !s
}

// CHECK-LABEL: @separate_stacks
// CHECK: %[[R:.*]]:2 = hop.scan
// CHECK: return %[[R]]#0, %[[R]]#1
func.func @separate_stacks(%xs: !s) -> (!s, !s) {
  %r:2 = hop.scan over(%x = %xs) : (!s) -> (!s, !s) attributes {hop.separate_stacks} {
    %n = math.exp %x : !v
    hop.yield %n, %n : !v, !v
  }
  return %r#0, %r#1 : !s, !s
}

// Only the input that repeats along time is captured.
// CHECK-LABEL: @repeated_input
// CHECK-DAG: %[[VARIES:.*]] = hop.broadcast %arg2 dims [0]
// CHECK-DAG: %[[ROW:.*]] = hop.broadcast %arg1 dims [] : (tensor<f32>) -> tensor<4xf32>
// CHECK: hop.scan carry(%[[H:.*]] = %arg0) over(%{{[a-z0-9]*}} = %[[VARIES]]) :
// CHECK-NEXT: arith.addf %[[H]], %[[ROW]]
func.func @repeated_input(%a: !v, %g: tensor<f32>, %t: tensor<3xf32>) -> !v {
  %gs = hop.broadcast %g dims [] : (tensor<f32>) -> tensor<3x4xf32>
  %ts = hop.broadcast %t dims [0] : (tensor<3xf32>) -> tensor<3x4xf32>
  %r = hop.scan carry(%h = %a) over(%x = %gs, %y = %ts) : (!v, tensor<3x4xf32>, tensor<3x4xf32>) -> !v {
    %n = arith.addf %h, %x : !v
    %m = arith.mulf %n, %y : !v
    hop.yield %m : !v
  }
  return %r : !v
}

// CHECK-LABEL: @flip_scan_flip
// CHECK-NOT: hop.flip
// CHECK: hop.scan {{.*}}reverse
// CHECK-NOT: hop.flip
func.func @flip_scan_flip(%a: !v, %xs: !s) -> !s {
  %f = hop.flip %xs dims [0] : (!s) -> !s
  %r:2 = hop.scan carry(%h = %a) over(%x = %f) : (!v, !s) -> (!v, !s) {
    %n = arith.addf %h, %x : !v
    hop.yield %n, %n : !v, !v
  }
  %g = hop.flip %r#1 dims [0] : (!s) -> !s
  return %g : !s
}

// CHECK-LABEL: @flip_of_inputs_alone
// CHECK: hop.flip
// CHECK-NOT: reverse
func.func @flip_of_inputs_alone(%a: !v, %xs: !s) -> !s {
  %f = hop.flip %xs dims [0] : (!s) -> !s
  %r:2 = hop.scan carry(%h = %a) over(%x = %f) : (!v, !s) -> (!v, !s) {
    %n = arith.addf %h, %x : !v
    hop.yield %n, %n : !v, !v
  }
  return %r#1 : !s
}

// CHECK-LABEL: @no_steps
// CHECK-NOT: hop.scan
// CHECK: return %arg0, %{{.*}} : tensor<?xf32>, tensor<0x?xf32>
func.func @no_steps(%a: tensor<?xf32>) -> (tensor<?xf32>, tensor<0x?xf32>) {
  %r:2 = hop.scan carry(%h = %a) length(0) : (tensor<?xf32>) -> (tensor<?xf32>, tensor<0x?xf32>) {
    %n = math.exp %h : tensor<?xf32>
    hop.yield %n, %n : tensor<?xf32>, tensor<?xf32>
  }
  return %r#0, %r#1 : tensor<?xf32>, tensor<0x?xf32>
}

// CHECK-LABEL: @known_branch
// CHECK-NEXT: %[[R:.*]] = math.exp
// CHECK-NEXT: return %[[R]]
func.func @known_branch(%a: !v) -> !v {
  %p = arith.constant dense<false> : tensor<i1>
  %r = hop.cond %p -> !v {
    hop.yield %a : !v
  } else {
    %e = math.exp %a : !v
    hop.yield %e : !v
  }
  return %r : !v
}

// CHECK-LABEL: @cond_results
// CHECK: %[[E:.*]] = math.exp %arg1
// CHECK: %[[R:.*]] = hop.cond %arg0 -> tensor<4xf32>
// CHECK: return %arg1, %[[R]], %[[R]], %[[E]]
func.func @cond_results(%p: tensor<i1>, %a: !v, %b: !v) -> (!v, !v, !v, !v) {
  %r:5 = hop.cond %p -> (!v, !v, !v, !v, !v) {
    %e = math.exp %a : !v
    hop.yield %a, %a, %a, %b, %e : !v, !v, !v, !v, !v
  } else {
    %e = math.exp %a : !v
    hop.yield %a, %b, %b, %a, %e : !v, !v, !v, !v, !v
  }
  return %r#0, %r#1, %r#2, %r#4 : !v, !v, !v, !v
}

// The carry that the condition reads stays, though its result is unused.
// CHECK-LABEL: @while_carries
// CHECK: hop.while_loop carry(%{{[a-z0-9]*}} = %arg0, %{{[a-z0-9]*}} = %arg2) max_trips(7)
func.func @while_carries(%t: tensor<f32>, %limit: tensor<f32>, %a: !v) -> (!v, !v) {
  %r:5 = hop.while_loop carry(%u = %t, %l = %limit, %h = %a, %k = %a, %d = %a) max_trips(7)
      : (tensor<f32>, tensor<f32>, !v, !v, !v) -> (tensor<f32>, tensor<f32>, !v, !v, !v) {
    %go = arith.cmpf olt, %u, %l : tensor<f32>
    hop.yield %go : tensor<i1>
  } do {
    %u1 = math.exp %u : tensor<f32>
    %h1 = math.tanh %h : !v
    %k1 = math.tanh %k : !v
    %d1 = math.sin %d : !v
    hop.yield %u1, %l, %h1, %k1, %d1 : tensor<f32>, tensor<f32>, !v, !v, !v
  }
  return %r#2, %r#3 : !v, !v
}

// CHECK-LABEL: @while_never_entered
// CHECK-NEXT: return %arg0
func.func @while_never_entered(%a: !v) -> !v {
  %r = hop.while_loop carry(%h = %a) : (!v) -> !v {
    %no = arith.constant dense<false> : tensor<i1>
    hop.yield %no : tensor<i1>
  } do {
    %n = math.exp %h : !v
    hop.yield %n : !v
  }
  return %r : !v
}

// Buffers that are written stay, and so does the counter.
!m = memref<4xf32>
// CHECK-LABEL: @while_buffers
// CHECK: hop.while_loop counted carry(%{{[a-z0-9]*}} = %c0, %[[P:[a-z0-9]*]] = %arg1, %{{[a-z0-9]*}} = %arg2)
// CHECK: memref.copy %arg3, %[[P]]
func.func @while_buffers(%n: index, %a: !m, %b: !m, %c: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:5 = hop.while_loop counted carry(%i = %c0, %j = %c0, %p = %a, %q = %b, %k = %c)
      : (index, index, !m, !m, !m) -> (index, index, !m, !m, !m) {
    %go = arith.cmpi slt, %i, %n : index
    hop.yield %go : i1
  } do {
    memref.copy %k, %p : !m to !m
    %i1 = arith.addi %i, %c1 : index
    %j1 = arith.addi %j, %c1 : index
    hop.yield %i1, %j1, %q, %p, %k : index, index, !m, !m, !m
  }
  return
}
