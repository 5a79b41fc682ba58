// A stack that is filled inside a concatenation is not copied, although its `?`
// and that of the whole come from different arguments.
// RUN: hop-opt %s --hop-scan-to-while --hop-assign-layouts --hop-verify-buffers \
// RUN:   | FileCheck %s

// CHECK:     hop.while_loop
// CHECK-NOT: memref.copy {{.*}} : memref<?x4xf32, strided<[8, 1], offset: 4>> to
// CHECK:     return
func.func @main(%h0: tensor<4xf32>, %xs: tensor<?x4xf32>, %left: tensor<?x4xf32>) -> tensor<?x8xf32> {
  %last, %ys = hop.scan carry(%h = %h0) over(%x = %xs)
      : (tensor<4xf32>, tensor<?x4xf32>) -> (tensor<4xf32>, tensor<?x4xf32>) {
    hop.yield %x, %h : tensor<4xf32>, tensor<4xf32>
  }
  %both = hop.concatenate %left, %ys dim 1 : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x8xf32>
  return %both : tensor<?x8xf32>
}
