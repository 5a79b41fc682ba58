// RUN: hopc explain %s --entry shift --threads 1 | FileCheck %s --check-prefix=SHIFT
// RUN: hopc explain %s --entry fork --threads 1 | FileCheck %s --check-prefix=FORK
// RUN: hopc explain %s --entry leapfrog --threads 1 \
// RUN:   | FileCheck %s --check-prefix=LEAPFROG --implicit-check-not=tensor
// RUN: hopc explain %s --entry tally --threads 1 \
// RUN:   | FileCheck %s --check-prefix=TALLY --implicit-check-not=00x

!state = tensor<1000xf32>

// SHIFT: copies tensor<999xf32> (line {{[0-9]+}}), since a concatenation is stored, and this piece was not computed in it
func.func @shift(%start: !state, %xs: tensor<9x1xf32>) -> !state {
  %last = hop.scan carry(%line = %start) over(%x = %xs) : (!state, tensor<9x1xf32>) -> !state {
    %kept = hop.slice %line offsets [0] steps [1] : (!state) -> tensor<999xf32>
    %next = hop.concatenate %x, %kept dim 0 : (tensor<1xf32>, tensor<999xf32>) -> !state
    hop.yield %next : !state
  }
  return %last : !state
}

// FORK: copies tensor<1000xf32> (line {{[0-9]+}}), since it is updated, and its old value is still needed
func.func @fork(%start: !state, %x: tensor<1xf32>, %at: tensor<i64>) -> !state {
  %last = hop.scan carry(%u = %start) length(9) : (!state) -> !state {
    %changed = hop.dynamic_update_slice %u[%at], %x dims [0] : (!state, tensor<i64>, tensor<1xf32>) -> !state
    %next = arith.mulf %changed, %u : !state
    hop.yield %next : !state
  }
  return %last : !state
}

// LEAPFROG: scan
func.func @leapfrog(%start: !state) -> !state {
  %last:2 = hop.scan carry(%old = %start, %u = %start) length(9) : (!state, !state) -> (!state, !state) {
    %next = arith.addf %old, %u : !state
    hop.yield %u, %next : !state, !state
  }
  return %last#1 : !state
}

// Each of a batch of tables gets one number, and nothing copies a table.
// TALLY: scan
!tables = tensor<8x100x4xf32>
func.func @tally(%start: !tables, %ats: tensor<9x8xi32>, %x: tensor<8xf32>) -> !tables {
  %last = hop.scan carry(%all = %start) over(%at = %ats) : (!tables, tensor<9x8xi32>) -> !tables {
    %flat = hop.reshape %all : (!tables) -> tensor<8x400xf32>
    %sums = hop.scatter_add %flat[%at], %x batch_dims 1 : (tensor<8x400xf32>, tensor<8xi32>, tensor<8xf32>) -> tensor<8x400xf32>
    %next = hop.reshape %sums : (tensor<8x400xf32>) -> !tables
    hop.yield %next : !tables
  }
  return %last : !tables
}
