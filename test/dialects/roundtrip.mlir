// Every op prints as it was written, also by way of the generic form and of bytecode.
// RUN: grep -v '^//' %s > %t.mlir
// RUN: hop-opt %t.mlir | grep . | diff %t.mlir -
// RUN: hop-opt %t.mlir --mlir-print-op-generic | hop-opt | grep . | diff %t.mlir -
// RUN: hop-opt %t.mlir --emit-bytecode | hop-opt | grep . | diff %t.mlir -
module {
  func.func @scan(%arg0: tensor<4xf32>, %arg1: tensor<?x4xf32>, %arg2: index) {
    %0:2 = hop.scan carry(%arg3 = %arg0) over(%arg4 = %arg1) : (tensor<4xf32>, tensor<?x4xf32>) -> (tensor<4xf32>, tensor<?x4xf32>) {
      hop.yield %arg4, %arg3 : tensor<4xf32>, tensor<4xf32>
    }
    %1 = hop.scan reverse over(%arg3 = %arg1, %arg4 = %arg1) length(%arg2) checkpoint(auto) : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32> {
      hop.yield %arg4 : tensor<4xf32>
    }
    %2:2 = hop.scan carry(%arg3 = %arg0, %arg4 = %arg0) length(5) checkpoint(2) : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) attributes {note} {
      hop.yield %arg4, %arg3 : tensor<4xf32>, tensor<4xf32>
    }
    hop.scan length(0) : () -> () {
      hop.yield
    }
    return
  }
  func.func @cond(%arg0: tensor<i1>, %arg1: i1, %arg2: tensor<4xi32>, %arg3: index) {
    %0 = hop.cond %arg0 -> tensor<4xi32> {
      hop.yield %arg2 : tensor<4xi32>
    } else {
      hop.yield %arg2 : tensor<4xi32>
    }
    %1:2 = hop.cond %arg1 : i1 -> (tensor<4xi32>, index) attributes {note} {
      hop.yield %arg2, %arg3 : tensor<4xi32>, index
    } else {
      hop.yield %0, %arg3 : tensor<4xi32>, index
    }
    hop.cond %arg0 {
      hop.yield
    } else {
      hop.yield
    }
    return
  }
  func.func @while_loop(%arg0: tensor<f64>, %arg1: memref<4xf32, strided<[2]>>, %arg2: index) {
    %0 = hop.while_loop carry(%arg3 = %arg0) max_trips(10) : (tensor<f64>) -> tensor<f64> attributes {note} {
      %2 = arith.cmpf olt, %arg3, %arg0 : tensor<f64>
      hop.yield %2 : tensor<i1>
    } do {
      %2 = hop.sigmoid %arg3 : tensor<f64>
      hop.yield %2 : tensor<f64>
    }
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %1:2 = hop.while_loop counted carry(%arg3 = %c0, %arg4 = %arg1) : (index, memref<4xf32, strided<[2]>>) -> (index, memref<4xf32, strided<[2]>>) {
      %2 = arith.cmpi slt, %arg3, %arg2 : index
      hop.yield %2 : i1
    } do {
      %2 = arith.addi %arg3, %c1 : index
      hop.yield %2, %arg4 : index, memref<4xf32, strided<[2]>>
    }
    return
  }
  func.func @gradients(%arg0: tensor<?xf32>, %arg1: tensor<i64>) {
    %0 = hop.custom_vjp %arg0 : (tensor<?xf32>) -> tensor<?xf32> {
    ^bb0(%arg2: tensor<?xf32>):
      hop.yield %arg2, %arg1 : tensor<?xf32>, tensor<i64>
    } backward {
    ^bb0(%arg2: tensor<i64>, %arg3: tensor<?xf32>):
      hop.yield %arg3 : tensor<?xf32>
    }
    %1 = hop.stop_gradient %arg0 : tensor<?xf32>
    %2 = hop.clone %arg0 : tensor<?xf32>
    %3 = hop.tape_capacity
    %4 = hop.check_tape %arg1 : tensor<i64>
    return
  }
  func.func @structure(%arg0: tensor<?x2x3xf32>, %arg1: tensor<f32>) {
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %arg0, %c0 : tensor<?x2x3xf32>
    %0 = hop.transpose %arg0 dims [0, 2, 1] : (tensor<?x2x3xf32>) -> tensor<?x3x2xf32>
    %1 = hop.matmul %arg0, %0 : (tensor<?x2x3xf32>, tensor<?x3x2xf32>) -> tensor<?x2x2xf32>
    %2 = hop.broadcast %arg1 dims [] : (tensor<f32>) -> tensor<3xf32>
    %3 = hop.broadcast %2 dims [1] extents(%dim) : (tensor<3xf32>, index) -> tensor<?x3xf32>
    %4 = hop.reshape %arg0 : (tensor<?x2x3xf32>) -> tensor<?x6xf32>
    %5 = hop.slice %4 offsets [0, 1] steps [1, 2] : (tensor<?x6xf32>) -> tensor<?x3xf32>
    %6 = hop.concatenate %4, %5 dim 1 : (tensor<?x6xf32>, tensor<?x3xf32>) -> tensor<?x9xf32>
    %7 = hop.pad %5, %arg1 low [0, 1] high [0, 2] interior [0, 3] : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x12xf32>
    %8 = hop.flip %arg0 dims [0, 2] : (tensor<?x2x3xf32>) -> tensor<?x2x3xf32>
    %9 = hop.iota : tensor<4xi32>
    %10 = hop.iota extents(%dim) : tensor<?xf64>
    %11 = hop.reduce sum %arg0 dims [0, 2] : (tensor<?x2x3xf32>) -> tensor<2xf32>
    %12 = hop.reduce prod %9 dims [0] : (tensor<4xi32>) -> tensor<i32>
    %13 = hop.reduce max %5 dims [1] : (tensor<?x3xf32>) -> tensor<?xf32>
    %14 = hop.reduce min %arg1 dims [] : (tensor<f32>) -> tensor<f32>
    %15 = hop.logsumexp %5 dims [1] : (tensor<?x3xf32>) -> tensor<?xf32>
    return
  }
  func.func @matrices(%arg0: tensor<?x3x3xf32>, %arg1: tensor<?x3x2xf32>) {
    %0 = hop.cholesky %arg0 : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
    %1 = hop.lu %arg0 : (tensor<?x3x3xf32>) -> tensor<?x4x3xf32>
    %2 = hop.solve_triangular lower %arg0, %arg1 : (tensor<?x3x3xf32>, tensor<?x3x2xf32>) -> tensor<?x3x2xf32>
    %3 = hop.solve_triangular upper unit_diagonal %arg0, %arg1 : (tensor<?x3x3xf32>, tensor<?x3x2xf32>) -> tensor<?x3x2xf32>
    return
  }
  func.func @convolution(%arg0: tensor<1x2x?xf32>, %arg1: tensor<4x2x3xf32>, %arg2: index) {
    %0 = hop.convolution %arg0, %arg1 strides [2] dilations [1] extents(%arg2) : (tensor<1x2x?xf32>, tensor<4x2x3xf32>, index) -> tensor<1x4x?xf32>
    %1 = hop.windows %arg1 strides [1] dilations [1] : (tensor<4x2x3xf32>) -> tensor<4x2x2x2xf32>
    return
  }
  func.func @indexing(%arg0: tensor<?x5xf32>, %arg1: tensor<i32>, %arg2: tensor<?x2xi64>) {
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %arg2, %c0 : tensor<?x2xi64>
    %0 = hop.dynamic_slice %arg0[%arg1] dims [1] : (tensor<?x5xf32>, tensor<i32>) -> tensor<?x2xf32>
    %1 = hop.dynamic_slice %arg0[%dim, %arg1] dims [0, 1] extents(%dim) in_bounds : (tensor<?x5xf32>, index, tensor<i32>, index) -> tensor<?x1xf32>
    %2 = hop.dynamic_update_slice %arg0[%arg1], %0 dims [1] : (tensor<?x5xf32>, tensor<i32>, tensor<?x2xf32>) -> tensor<?x5xf32>
    %3 = hop.dynamic_update_slice %arg0[%dim, %arg1], %1 dims [0, 1] in_bounds : (tensor<?x5xf32>, index, tensor<i32>, tensor<?x1xf32>) -> tensor<?x5xf32>
    %4 = hop.gather %arg0[%arg2] : (tensor<?x5xf32>, tensor<?x2xi64>) -> tensor<?x2x5xf32>
    %5 = hop.gather %arg0[%arg2] batch_dims 1 : (tensor<?x5xf32>, tensor<?x2xi64>) -> tensor<?x2xf32>
    %6 = hop.scatter_add %arg0[%arg2], %4 : (tensor<?x5xf32>, tensor<?x2xi64>, tensor<?x2x5xf32>) -> tensor<?x5xf32>
    %7 = hop.scatter_add %arg0[%arg2], %5 batch_dims 1 : (tensor<?x5xf32>, tensor<?x2xi64>, tensor<?x2xf32>) -> tensor<?x5xf32>
    return
  }
  func.func @lowered(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>, %arg2: memref<4xi64>, %arg3: index, %arg4: i64) {
    %0:3 = hop.stage [%arg3, 4] reduce sum, max dims [0] ins(%arg0 : tensor<?x4xf32>) inits(%arg1, %arg1 : tensor<4xf32>, tensor<4xf32>) -> tensor<?x4xf32>, tensor<4xf32>, tensor<4xf32> {
    ^bb0(%arg5: f32):
      hop.yield %arg5, %arg5, %arg5 : f32, f32, f32
    }
    hop.stage [4] outs(%arg2 : memref<4xi64>) {
      %4 = hop.position 0
      hop.yield %4 : i64
    }
    %1 = hop.parallel 3 join [0] -> tensor<12xf32> {
    ^bb0(%arg5: index):
      hop.yield %arg1 : tensor<4xf32>
    }
    hop.parallel 2 {
    ^bb0(%arg5: index):
      hop.yield
    }
    %2 = hop.result 1 extents(%arg3) : memref<?x4xf32>
    %3 = hop.workspace %arg3 : memref<?xi8>
    hop.report_tape %arg4
    return
  }
}
