// RUN: hop-opt %s --canonicalize --cse | FileCheck %s
// RUN: hop-opt %s --hop-simplify | FileCheck %s

!m = tensor<4x6xf32>

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: !m, %v: tensor<f32>, %i: index, %y: !m) -> !m {
  %0 = hop.clone %x : !m
  %1 = hop.broadcast %0 dims [0, 1] : (!m) -> !m
  %2 = hop.transpose %1 dims [0, 1] : (!m) -> !m
  %3 = hop.reshape %2 : (!m) -> !m
  %4 = hop.slice %3 offsets [0, 0] steps [1, 1] : (!m) -> !m
  %5 = hop.concatenate %4 dim 0 : (!m) -> !m
  %6 = hop.pad %5, %v low [0, 0] high [0, 0] interior [0, 0] : (!m, tensor<f32>) -> !m
  %7 = hop.flip %6 dims [] : (!m) -> !m
  %8 = hop.reduce max %7 dims [] : (!m) -> !m
  %9 = hop.logsumexp %8 dims [] : (!m) -> !m
  %10 = hop.dynamic_slice %9[%i] dims [0] : (!m, index) -> !m
  %11 = hop.dynamic_update_slice %y[%i], %10 dims [0] : (!m, index, !m) -> !m
  return %11 : !m
}

// Two `?`s need not be equal.
// CHECK-LABEL: @windows_of_unknown_size
// CHECK: hop.dynamic_slice
// CHECK: hop.dynamic_update_slice
func.func @windows_of_unknown_size(%x: tensor<?xf32>, %i: index, %n: index) -> tensor<?xf32> {
  %0 = hop.dynamic_slice %x[%i] dims [0] extents(%n) : (tensor<?xf32>, index, index) -> tensor<?xf32>
  %1 = hop.dynamic_update_slice %x[%n], %0 dims [0] : (tensor<?xf32>, index, tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @compositions
// CHECK-NEXT: hop.transpose %arg0 dims [2, 1, 0]
// CHECK-NEXT: hop.reshape %arg0 : (tensor<2x3x9xf32>) -> tensor<54xf32>
// CHECK-NEXT: hop.flip %arg0 dims [0, 2]
// CHECK-NEXT: hop.slice %arg0 offsets [0, 0, 3] steps [1, 1, 4]
// CHECK-NEXT: hop.reduce sum %arg0 dims [0, 2]
// CHECK-NEXT: return
func.func @compositions(%x: tensor<2x3x9xf32>)
    -> (tensor<9x3x2xf32>, tensor<54xf32>, tensor<2x3x9xf32>, tensor<2x3x2xf32>, tensor<3xf32>) {
  %t = hop.transpose %x dims [1, 2, 0] : (tensor<2x3x9xf32>) -> tensor<3x9x2xf32>
  %0 = hop.transpose %t dims [1, 0, 2] : (tensor<3x9x2xf32>) -> tensor<9x3x2xf32>
  %r = hop.reshape %x : (tensor<2x3x9xf32>) -> tensor<6x9xf32>
  %1 = hop.reshape %r : (tensor<6x9xf32>) -> tensor<54xf32>
  %f = hop.flip %x dims [0, 1] : (tensor<2x3x9xf32>) -> tensor<2x3x9xf32>
  %2 = hop.flip %f dims [1, 2] : (tensor<2x3x9xf32>) -> tensor<2x3x9xf32>
  %s = hop.slice %x offsets [0, 0, 1] steps [1, 1, 2] : (tensor<2x3x9xf32>) -> tensor<2x3x4xf32>
  %3 = hop.slice %s offsets [0, 0, 1] steps [1, 1, 2] : (tensor<2x3x4xf32>) -> tensor<2x3x2xf32>
  %u = hop.reduce sum %x dims [0] : (tensor<2x3x9xf32>) -> tensor<3x9xf32>
  %4 = hop.reduce sum %u dims [1] : (tensor<3x9xf32>) -> tensor<3xf32>
  return %0, %1, %2, %3, %4 : tensor<9x3x2xf32>, tensor<54xf32>, tensor<2x3x9xf32>, tensor<2x3x2xf32>, tensor<3xf32>
}

// CHECK-LABEL: @reductions
// CHECK: hop.reduce max
// CHECK-NEXT: hop.reduce sum
// CHECK-NEXT: hop.reshape %arg1
// CHECK-NEXT: return
func.func @reductions(%x: !m, %y: tensor<4x1xf32>) -> (tensor<f32>, tensor<4xf32>, tensor<f32>) {
  %0 = hop.reduce max %x dims [0] : (!m) -> tensor<6xf32>
  %1 = hop.reduce sum %0 dims [0] : (tensor<6xf32>) -> tensor<f32>
  %2 = hop.reduce sum %y dims [1] : (tensor<4x1xf32>) -> tensor<4xf32>
  %zeros = arith.constant dense<0.0> : !m
  %3 = hop.reduce sum %zeros dims [0, 1] : (!m) -> tensor<f32>
  return %1, %2, %3 : tensor<f32>, tensor<4xf32>, tensor<f32>
}

// CHECK-LABEL: @views_of_broadcasts
// CHECK-DAG: %[[T:.*]] = hop.transpose %arg0 dims [1, 0]
// CHECK-DAG: hop.broadcast %[[T]] dims [0, 2] extents(%arg1) : {{.*}} -> tensor<6x?x4xf32>
// CHECK-DAG: hop.broadcast %arg0 dims [2, 3] extents(%arg1) : {{.*}} -> tensor<?x1x4x6xf32>
// CHECK-DAG: %[[S:.*]] = hop.slice %arg0 offsets [1, 0] steps [1, 1]
// CHECK-DAG: hop.broadcast %[[S]] dims [1, 2] extents(%arg1)
// CHECK-DAG: %[[F:.*]] = hop.flip %arg0 dims [1]
// CHECK-DAG: hop.broadcast %[[F]] dims [1, 2] extents(%arg1)
// CHECK-DAG: hop.broadcast %arg0 dims [2, 3] extents(%arg1) : {{.*}} -> tensor<2x?x4x6xf32>
// CHECK-DAG: hop.broadcast %arg0 dims [1, 2] : {{.*}} -> tensor<2x4x6xf32>
func.func @views_of_broadcasts(%x: !m, %n: index, %i: index) -> (tensor<6x?x4xf32>,
    tensor<?x1x4x6xf32>, tensor<?x2x6xf32>, tensor<?x4x6xf32>, tensor<2x?x4x6xf32>, tensor<2x4x6xf32>) {
  %b = hop.broadcast %x dims [1, 2] extents(%n) : (!m, index) -> tensor<?x4x6xf32>
  %0 = hop.transpose %b dims [2, 0, 1] : (tensor<?x4x6xf32>) -> tensor<6x?x4xf32>
  %1 = hop.reshape %b : (tensor<?x4x6xf32>) -> tensor<?x1x4x6xf32>
  %2 = hop.slice %b offsets [0, 1, 0] steps [1, 1, 1] : (tensor<?x4x6xf32>) -> tensor<?x2x6xf32>
  %3 = hop.flip %b dims [0, 2] : (tensor<?x4x6xf32>) -> tensor<?x4x6xf32>
  %4 = hop.broadcast %b dims [1, 2, 3] : (tensor<?x4x6xf32>) -> tensor<2x?x4x6xf32>
  %5 = hop.dynamic_slice %b[%i] dims [0] in_bounds : (tensor<?x4x6xf32>, index) -> tensor<2x4x6xf32>
  return %0, %1, %2, %3, %4, %5 : tensor<6x?x4xf32>, tensor<?x1x4x6xf32>, tensor<?x2x6xf32>,
      tensor<?x4x6xf32>, tensor<2x?x4x6xf32>, tensor<2x4x6xf32>
}

// The reshape merges a real dimension with a repeat, and the window may not fit.
// CHECK-LABEL: @broadcasts_that_stay
// CHECK: %[[B:.*]] = hop.broadcast
// CHECK: hop.reshape %[[B]]
// CHECK: hop.dynamic_slice %[[B]]
func.func @broadcasts_that_stay(%x: tensor<6xf32>, %n: index) -> (tensor<?x24xf32>, tensor<2x4x6xf32>) {
  %b = hop.broadcast %x dims [2] extents(%n) : (tensor<6xf32>, index) -> tensor<?x4x6xf32>
  %0 = hop.reshape %b : (tensor<?x4x6xf32>) -> tensor<?x24xf32>
  %1 = hop.dynamic_slice %b[%n] dims [0] : (tensor<?x4x6xf32>, index) -> tensor<2x4x6xf32>
  return %0, %1 : tensor<?x24xf32>, tensor<2x4x6xf32>
}

!a = tensor<4xf32>
!h = tensor<2xf32>

// CHECK-LABEL: @slices_of_pieces
// CHECK-NEXT: %[[J:.*]] = hop.concatenate
// CHECK-NEXT: hop.slice %arg1 offsets [1] steps [2]
// CHECK-NEXT: hop.slice %[[J]] offsets [3]
func.func @slices_of_pieces(%x: !a, %y: !a) -> (!h, !h) {
  %j = hop.concatenate %x, %y dim 0 : (!a, !a) -> tensor<8xf32>
  %0 = hop.slice %j offsets [5] steps [2] : (tensor<8xf32>) -> !h
  %1 = hop.slice %j offsets [3] steps [1] : (tensor<8xf32>) -> !h
  return %0, %1 : !h, !h
}

// CHECK-LABEL: @slices_of_padding
// CHECK-NEXT: %[[P:.*]] = hop.pad
// CHECK-NEXT: hop.slice %arg0 offsets [1] steps [2]
// CHECK-NEXT: hop.broadcast %arg1
// CHECK-NEXT: hop.slice %[[P]] offsets [2]
func.func @slices_of_padding(%x: !a, %v: tensor<f32>) -> (!h, !h, !h) {
  %p = hop.pad %x, %v low [2] high [0] interior [1] : (!a, tensor<f32>) -> tensor<9xf32>
  %0 = hop.slice %p offsets [4] steps [4] : (tensor<9xf32>) -> !h
  %1 = hop.slice %p offsets [0] steps [1] : (tensor<9xf32>) -> !h
  %2 = hop.slice %p offsets [2] steps [1] : (tensor<9xf32>) -> !h
  return %0, %1, %2 : !h, !h, !h
}

// CHECK-LABEL: @concatenations
// CHECK: %[[LOW:.*]] = hop.slice %arg0 offsets [0]
// CHECK: %[[HIGH:.*]] = hop.slice %arg0 offsets [2]
// CHECK: %[[FLAT:.*]] = hop.concatenate %[[HIGH]], %[[LOW]], %arg0 dim 0
// CHECK: return %arg0, %[[FLAT]]
func.func @concatenations(%x: !a, %none: tensor<0xf32>) -> (!a, tensor<8xf32>) {
  %low = hop.slice %x offsets [0] steps [1] : (!a) -> !h
  %high = hop.slice %x offsets [2] steps [1] : (!a) -> !h
  %0 = hop.concatenate %low, %high dim 0 : (!h, !h) -> !a
  %swapped = hop.concatenate %high, %low dim 0 : (!h, !h) -> !a
  %1 = hop.concatenate %swapped, %none, %x dim 0 : (!a, tensor<0xf32>, !a) -> tensor<8xf32>
  return %0, %1 : !a, tensor<8xf32>
}

// CHECK-LABEL: @splats
// CHECK-NEXT: %[[C:.*]] = arith.constant dense<2.0{{.*}}> : tensor<f32>
// CHECK-NEXT: hop.broadcast %[[C]] dims [] : (tensor<f32>) -> tensor<3x3xf32>
// CHECK-NEXT: return
func.func @splats() -> tensor<3x3xf32> {
  %c = arith.constant dense<2.0> : !a
  %v = arith.constant dense<2.0> : tensor<f32>
  %0 = hop.concatenate %c, %c dim 0 : (!a, !a) -> tensor<8xf32>
  %1 = hop.pad %0, %v low [1] high [0] interior [0] : (tensor<8xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = hop.reshape %1 : (tensor<9xf32>) -> tensor<3x3xf32>
  return %2 : tensor<3x3xf32>
}

// A start is clamped, and a window that is too large is no slice.
// CHECK-LABEL: @constant_starts
// CHECK: hop.slice %arg0 offsets [2]
// CHECK: hop.slice %arg0 offsets [0]
// CHECK: hop.dynamic_slice
func.func @constant_starts(%x: !a) -> (!h, !h, tensor<5xf32>) {
  %far = arith.constant dense<9> : tensor<i32>
  %before = arith.constant -1 : index
  %0 = hop.dynamic_slice %x[%far] dims [0] : (!a, tensor<i32>) -> !h
  %1 = hop.dynamic_slice %x[%before] dims [0] : (!a, index) -> !h
  %2 = hop.dynamic_slice %x[%before] dims [0] : (!a, index) -> tensor<5xf32>
  return %0, %1, %2 : !h, !h, tensor<5xf32>
}
