// RUN: hop-opt %s --split-input-file --hop-jam-scans | FileCheck %s --implicit-check-not=hop.scan

!row = tensor<101xf64>
!cells = tensor<100xf64>
!n = tensor<f64>

// CHECK-LABEL: @warp
// CHECK:         hop.scan {{.*}}tensor<5x4xf64>
// CHECK:           hop.scan
// CHECK-COUNT-4:     arith.minimumf
// Two rows are left over.
// CHECK:         hop.scan {{.*}}tensor<2xf64>
// CHECK:           hop.scan
func.func @warp(%first: !row, %xs: tensor<22xf64>, %far: !n) -> !row {
  %last = hop.scan carry(%above = %first) over(%x = %xs) : (!row, tensor<22xf64>) -> !row {
    %diagonals = hop.slice %above offsets [0] steps [1] : (!row) -> !cells
    %r:2 = hop.scan carry(%left = %x) over(%diagonal = %diagonals) : (!n, !cells) -> (!n, !cells) {
      %cell = arith.minimumf %left, %diagonal : !n
      hop.yield %cell, %cell : !n, !n
    }
    %border = hop.reshape %far : (!n) -> tensor<1xf64>
    %next = hop.concatenate %border, %r#1 dim 0 : (tensor<1xf64>, !cells) -> !row
    hop.yield %next : !row
  }
  return %last : !row
}

// -----

!cells = tensor<100xf64>
!n = tensor<f64>

// CHECK-LABEL: @needs_the_whole_row
// CHECK:         hop.scan {{.*}}tensor<22xf64>
// CHECK:           hop.scan
func.func @needs_the_whole_row(%first: !cells, %xs: tensor<22xf64>) -> !cells {
  %last = hop.scan carry(%above = %first) over(%x = %xs) : (!cells, tensor<22xf64>) -> !cells {
    %mirrored = hop.flip %above dims [0] : (!cells) -> !cells
    %r:2 = hop.scan carry(%left = %x) over(%up = %mirrored) : (!n, !cells) -> (!n, !cells) {
      %cell = arith.minimumf %left, %up : !n
      hop.yield %cell, %cell : !n, !n
    }
    hop.yield %r#1 : !cells
  }
  return %last : !cells
}

// -----

!xs = tensor<20xf64>
!n = tensor<f64>

// CHECK-LABEL: @both_directions
// CHECK:         %[[BACKWARDS:.*]] = hop.flip %arg1
// CHECK:         %[[BOTH:.*]]:4 = hop.scan carry({{.*}}) over({{.*}} = %arg1, {{.*}} = %[[BACKWARDS]])
// CHECK:         %[[STACK:.*]] = hop.flip %[[BOTH]]#3
// The third needs the second.
// CHECK:         hop.scan carry({{.*}}) over({{.*}} = %[[STACK]])
func.func @both_directions(%init: !n, %xs: !xs) -> (!xs, !n) {
  %up:2 = hop.scan carry(%h = %init) over(%x = %xs) : (!n, !xs) -> (!n, !xs) {
    %next = arith.addf %h, %x : !n
    hop.yield %next, %next : !n, !n
  }
  %down:2 = hop.scan reverse carry(%h = %init) over(%x = %xs) : (!n, !xs) -> (!n, !xs) {
    %next = math.atan2 %h, %x : !n
    hop.yield %next, %next : !n, !n
  }
  %last = hop.scan carry(%h = %init) over(%x = %down#1) : (!n, !xs) -> !n {
    %next = arith.subf %x, %h : !n
    hop.yield %next : !n
  }
  return %up#1, %last : !xs, !n
}

// -----

!h = tensor<5000xf32>

// CHECK-LABEL: @too_large_together
// CHECK-COUNT-2: hop.scan
func.func @too_large_together(%init: !h) -> (!h, !h) {
  %a = hop.scan carry(%h = %init) length(20) : (!h) -> !h {
    %next = arith.addf %h, %h : !h
    hop.yield %next : !h
  }
  %b = hop.scan carry(%h = %init) length(20) : (!h) -> !h {
    %next = arith.mulf %h, %h : !h
    hop.yield %next : !h
  }
  return %a, %b : !h, !h
}
