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
