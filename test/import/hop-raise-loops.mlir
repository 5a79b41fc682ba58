// RUN: hop-opt %s --hop-raise-loops --canonicalize | FileCheck %s

!i = tensor<i32>
!row = tensor<1x4xf32>
!rows = tensor<10x4xf32>

// As JAX writes a reversed scan: the input and a constant are carried.
// CHECK-LABEL: func @reversed
// CHECK-SAME:    (%[[XS:[a-z0-9]+]]: tensor<10x4xf32>, %[[H:.*]]: tensor<1x4xf32>)
// CHECK-NEXT:    %[[R:.*]]:2 = hop.scan reverse carry(%{{[a-z0-9]+}} = %[[H]]) over(%{{[a-z0-9]+}} = %[[XS]]) :
// CHECK-NOT:     dynamic
// CHECK:         return %[[R]]#1
func.func @reversed(%input: !rows, %first: !row) -> !rows {
  %0 = arith.constant dense<0> : !i
  %1 = arith.constant dense<1> : !i
  %9 = arith.constant dense<9> : !i
  %10 = arith.constant dense<10> : !i
  %zeros = arith.constant dense<0.0> : !rows
  %r:5 = hop.while_loop carry(%xs = %input, %n = %10, %i = %0, %h = %first, %ys = %zeros)
      : (!rows, !i, !i, !row, !rows) -> (!rows, !i, !i, !row, !rows) {
    %go = arith.cmpi slt, %i, %n : !i
    hop.yield %go : tensor<i1>
  } do {
    %back = arith.subi %9, %i : !i
    %below = arith.cmpi slt, %back, %0 : !i
    %wrapped = arith.addi %back, %n : !i
    %at = arith.select %below, %wrapped, %back : tensor<i1>, !i
    %x = hop.dynamic_slice %xs[%at] dims [0] : (!rows, !i) -> !row
    %next = arith.addf %h, %x : !row
    %written = hop.dynamic_update_slice %ys[%at], %next dims [0] : (!rows, !i, !row) -> !rows
    %j = arith.addi %i, %1 : !i
    hop.yield %xs, %n, %j, %next, %written : !rows, !i, !i, !row, !rows
  }
  return %r#4 : !rows
}

// A scan over positions: a gather becomes an input, and a scatter an output.
// CHECK-LABEL: func @over_positions
// CHECK:         %[[STACK:.*]] = hop.scan over(
// CHECK-NOT:     {{gather|scatter|dynamic}}
// CHECK:         return %[[STACK]]
func.func @over_positions(%xs: !rows, %sums: !rows) -> !rows {
  %all = hop.iota : tensor<10xi32>
  %r = hop.scan carry(%ys = %sums) over(%i = %all) : (!rows, tensor<10xi32>) -> !rows {
    %x = hop.gather %xs[%i] : (!rows, !i) -> tensor<4xf32>
    %added = hop.scatter_add %ys[%i], %x : (!rows, !i, tensor<4xf32>) -> !rows
    hop.yield %added : !rows
  }
  return %r : !rows
}

// A buffer whose earlier rows the loop reads stays a carry.
// CHECK-LABEL: func @reads_back
// CHECK:         hop.scan carry({{.*}}) length(9)
// CHECK:           hop.dynamic_slice
// CHECK:           hop.dynamic_update_slice
func.func @reads_back(%init: !rows) -> !rows {
  %1 = arith.constant dense<1> : !i
  %10 = arith.constant dense<10> : !i
  %r:2 = hop.while_loop carry(%i = %1, %ys = %init) : (!i, !rows) -> (!i, !rows) {
    %go = arith.cmpi ne, %10, %i : !i
    hop.yield %go : tensor<i1>
  } do {
    %before = arith.subi %i, %1 : !i
    %y = hop.dynamic_slice %ys[%before] dims [0] : (!rows, !i) -> !row
    %written = hop.dynamic_update_slice %ys[%i], %y dims [0] : (!rows, !i, !row) -> !rows
    %j = arith.addi %i, %1 : !i
    hop.yield %j, %written : !i, !rows
  }
  return %r#1 : !rows
}

// CHECK-LABEL: func @must_stay
// CHECK-COUNT-5: hop.while_loop
// CHECK-NOT:     hop.scan
func.func @must_stay(%data: !i) -> (!i, !i, !i, !i, !i) {
  %0 = arith.constant dense<0> : !i
  %2 = arith.constant dense<2> : !i
  %minus = arith.constant dense<-1> : !i
  %9 = arith.constant dense<9> : !i
  %most = arith.constant dense<2147483647> : !i
  %by_data = hop.while_loop carry(%i = %0) : (!i) -> !i {
    %go = arith.cmpi slt, %i, %data : !i
    hop.yield %go : tensor<i1>
  } do {
    %j = arith.addi %i, %2 : !i
    hop.yield %j : !i
  }
  %wraps = hop.while_loop carry(%i = %0) : (!i) -> !i {
    %go = arith.cmpi slt, %i, %most : !i
    hop.yield %go : tensor<i1>
  } do {
    %j = arith.addi %i, %2 : !i
    hop.yield %j : !i
  }
  %misses = hop.while_loop carry(%i = %0) : (!i) -> !i {
    %go = arith.cmpi ne, %i, %9 : !i
    hop.yield %go : tensor<i1>
  } do {
    %j = arith.addi %i, %2 : !i
    hop.yield %j : !i
  }
  %unsigned = hop.while_loop carry(%i = %9) : (!i) -> !i {
    %go = arith.cmpi uge, %i, %0 : !i
    hop.yield %go : tensor<i1>
  } do {
    %j = arith.addi %i, %minus : !i
    hop.yield %j : !i
  }
  %fails = hop.while_loop carry(%i = %0) max_trips(4) : (!i) -> !i {
    %go = arith.cmpi slt, %i, %9 : !i
    hop.yield %go : tensor<i1>
  } do {
    %j = arith.addi %i, %2 : !i
    hop.yield %j : !i
  }
  return %by_data, %wraps, %misses, %unsigned, %fails : !i, !i, !i, !i, !i
}
