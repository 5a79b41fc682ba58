// RUN: hop-opt %s --hop-skew-scans="min-bytes=0 vector-bytes=8" | FileCheck %s
// RUN: hop-opt %s --hop-skew-scans=shares-stages | FileCheck %s --check-prefix=KEPT

// One matrix is for threads to share, and the L1 cache holds the others.
// KEPT-NOT: hop.cond

!h = tensor<1x8xf32>
!z = tensor<1x16xf32>
!w = tensor<8x16xf32>

// CHECK-LABEL: @gated
// CHECK:         hop.scan
// CHECK:           hop.cond
// The first block has only its own weights, and the last has two rows for all
// the others.
// CHECK:             hop.matmul {{.*}}(tensor<1x2xf32>, tensor<2x4xf32>)
// CHECK:             math.tanh {{.*}} : tensor<1x2xf32>
// CHECK:             hop.matmul {{.*}}(tensor<2x2xf32>, tensor<2x4xf32>)
// CHECK:             hop.matmul {{.*}}(tensor<2x4xf32>, tensor<4x4xf32>)
// CHECK:             hop.matmul {{.*}}(tensor<2x6xf32>, tensor<6x4xf32>)
// CHECK:           } else {
func.func @gated(%h0: !h, %w: !w) -> !h {
  %last = hop.scan carry(%h = %h0) length(40) : (!h) -> !h {
    %z = hop.matmul %h, %w : (!h, !w) -> !z
    %gate = hop.slice %z offsets [0, 0] steps [1, 1] : (!z) -> !h
    %value = hop.slice %z offsets [0, 8] steps [1, 1] : (!z) -> !h
    %bounded = math.tanh %value : !h
    %next = arith.mulf %gate, %bounded : !h
    hop.yield %next : !h
  }
  return %last : !h
}

// CHECK-LABEL: @reads_another_unit
// CHECK-NOT:     hop.cond
func.func @reads_another_unit(%h0: !h, %w: !w) -> !h {
  %last = hop.scan carry(%h = %h0) length(40) : (!h) -> !h {
    %z = hop.matmul %h, %w : (!h, !w) -> !z
    %next = hop.slice %z offsets [0, 3] steps [1, 1] : (!z) -> !h
    hop.yield %next : !h
  }
  return %last : !h
}

// CHECK-LABEL: @mixes_the_units
// CHECK-NOT:     hop.cond
func.func @mixes_the_units(%h0: !h, %w: !w) -> !h {
  %last = hop.scan carry(%h = %h0) length(40) : (!h) -> !h {
    %z = hop.matmul %h, %w : (!h, !w) -> !z
    %half = hop.slice %z offsets [0, 0] steps [1, 1] : (!z) -> !h
    %next = hop.flip %half dims [1] : (!h) -> !h
    hop.yield %next : !h
  }
  return %last : !h
}

// CHECK-LABEL: @few_steps
// CHECK-NOT:     hop.cond
func.func @few_steps(%h0: !h, %w: !w) -> !h {
  %last = hop.scan carry(%h = %h0) length(4) : (!h) -> !h {
    %z = hop.matmul %h, %w : (!h, !w) -> !z
    %next = hop.slice %z offsets [0, 0] steps [1, 1] : (!z) -> !h
    hop.yield %next : !h
  }
  return %last : !h
}

// CHECK-LABEL: @large
// CHECK:         hop.cond
// CHECK-COUNT-8:   math.tanh {{.*}} : tensor<1x64xf32>
// CHECK:         } else {
!wide = tensor<1x512xf32>
func.func @large(%h0: !wide, %w: tensor<512x512xf32>) -> !wide {
  %last = hop.scan carry(%h = %h0) length(40) : (!wide) -> !wide {
    %z = hop.matmul %h, %w : (!wide, tensor<512x512xf32>) -> !wide
    %next = math.tanh %z : !wide
    hop.yield %next : !wide
  }
  return %last : !wide
}
