// RUN: hopc explain %s --entry shift --threads 1 | FileCheck %s --check-prefix=SHIFT
// RUN: hopc explain %s --entry fork --threads 1 | FileCheck %s --check-prefix=FORK
// RUN: hopc explain %s --entry leapfrog --threads 1 \
// RUN:   | FileCheck %s --check-prefix=LEAPFROG --implicit-check-not=tensor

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
