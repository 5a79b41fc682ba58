// RUN: %compare %s %t
// RUN: hop-opt %s --hop-prepare=entry=products | FileCheck %s --check-prefix=PRODUCTS
// RUN: hop-opt %s --hop-prepare=entry=convolutions | FileCheck %s --check-prefix=CONVOLUTIONS
// RUN: hop-opt %s --hop-prepare=entry=pools | FileCheck %s --check-prefix=POOLS --implicit-check-not=gather

// PRODUCTS-COUNT-7: hop.matmul
func.func @products(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>, %v: tensor<3xf32>, %u: tensor<2xf32>,
    %as: tensor<?x2x3xf32>, %bs: tensor<?x3x4xf32>, %cs: tensor<?x2x4xf32>, %s: tensor<f32>)
    -> (tensor<2x4xf32>, tensor<3x4xf32>, tensor<2xf32>, tensor<3xf32>, tensor<f32>, tensor<?x2x4xf32>, tensor<2x4xf32>, tensor<?x2x4xf32>) {
  %0 = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  %1 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %c : tensor<2x3xf32>, tensor<2x4xf32>) outs(%b : tensor<3x4xf32>) -> tensor<3x4xf32>
  %2 = linalg.matvec ins(%a, %v : tensor<2x3xf32>, tensor<3xf32>) outs(%u : tensor<2xf32>) -> tensor<2xf32>
  %3 = linalg.vecmat ins(%u, %a : tensor<2xf32>, tensor<2x3xf32>) outs(%v : tensor<3xf32>) -> tensor<3xf32>
  %4 = linalg.dot ins(%v, %3 : tensor<3xf32>, tensor<3xf32>) outs(%s : tensor<f32>) -> tensor<f32>
  %5 = linalg.batch_matmul ins(%as, %bs : tensor<?x2x3xf32>, tensor<?x3x4xf32>) outs(%cs : tensor<?x2x4xf32>) -> tensor<?x2x4xf32>
  %6 = linalg.batch_reduce_matmul ins(%as, %bs : tensor<?x2x3xf32>, tensor<?x3x4xf32>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  %7 = linalg.contract indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (k, n)>, affine_map<(b, m, n, k) -> (b, m, n)>]
      ins(%as, %b : tensor<?x2x3xf32>, tensor<3x4xf32>) outs(%cs : tensor<?x2x4xf32>) -> tensor<?x2x4xf32>
  return %0, %1, %2, %3, %4, %5, %6, %7
      : tensor<2x4xf32>, tensor<3x4xf32>, tensor<2xf32>, tensor<3xf32>, tensor<f32>, tensor<?x2x4xf32>, tensor<2x4xf32>, tensor<?x2x4xf32>
}

func.func @static_meets_dynamic(%a: tensor<?x?xf32>, %b: tensor<3x4xf32>, %c: tensor<?x?xf32>, %d: tensor<?x4xf32>)
    -> (tensor<?x4xf32>, tensor<?x?xf32>) {
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<3x4xf32>) outs(%d : tensor<?x4xf32>) -> tensor<?x4xf32>
  %square = tensor.cast %a : tensor<?x?xf32> to tensor<3x3xf32>
  %1 = linalg.matmul ins(%square, %a : tensor<3x3xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0, %1 : tensor<?x4xf32>, tensor<?x?xf32>
}

func.func @elementwise(%x: tensor<?x4xf32>, %y: tensor<?x4xf32>, %row: tensor<4xf32>, %other: tensor<4x?xf32>)
    -> (tensor<?x4xf32>, tensor<4x?xf32>) {
  %two = arith.constant 2.0 : f32
  %0 = linalg.fill ins(%two : f32) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  %1 = linalg.broadcast ins(%row : tensor<4xf32>) outs(%x : tensor<?x4xf32>) dimensions = [0]
  %2 = linalg.mul ins(%0, %1 : tensor<?x4xf32>, tensor<?x4xf32>) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  %3 = linalg.map { arith.subf } ins(%2, %y : tensor<?x4xf32>, tensor<?x4xf32>) outs(%x : tensor<?x4xf32>)
  %4 = linalg.elementwise kind = #linalg.elementwise_kind<tanh> ins(%3 : tensor<?x4xf32>) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  %5 = linalg.copy ins(%4 : tensor<?x4xf32>) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  %6 = linalg.transpose ins(%3 : tensor<?x4xf32>) outs(%other : tensor<4x?xf32>) permutation = [1, 0]
  return %5, %6 : tensor<?x4xf32>, tensor<4x?xf32>
}

func.func @reductions(%x: tensor<2x?x4xf32>, %init: tensor<?xf32>, %kept: tensor<2x1x4xf32>)
    -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<2x1x4xf32>) {
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<2x?x4xf32>) outs(%init : tensor<?xf32>) dimensions = [0, 2]
  %roots = math.sqrt %x : tensor<2x?x4xf32>
  %1 = linalg.reduce { arith.minnumf } ins(%roots : tensor<2x?x4xf32>) outs(%init : tensor<?xf32>) dimensions = [0, 2]
  // The order of these steps matters.
  %2 = linalg.reduce ins(%x : tensor<2x?x4xf32>) outs(%init : tensor<?xf32>) dimensions = [0, 2] (%in: f32, %total: f32) {
    %next = arith.subf %in, %total : f32
    linalg.yield %next : f32
  }
  %3 = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, 0, k)>],
      iterator_types = ["parallel", "reduction", "parallel"]} ins(%x : tensor<2x?x4xf32>) outs(%kept : tensor<2x1x4xf32>) {
  ^bb0(%in: f32, %best: f32):
    %next = arith.maximumf %in, %best : f32
    linalg.yield %next : f32
  } -> tensor<2x1x4xf32>
  return %0, %1, %2, %3 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<2x1x4xf32>
}

func.func @argmax(%x: tensor<4x5xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %least = arith.constant dense<0xFF800000> : tensor<4xf32>
  %zeros = arith.constant dense<0> : tensor<4xi64>
  %best, %where = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<4x5xf32>) outs(%least, %zeros : tensor<4xf32>, tensor<4xi64>) {
  ^bb0(%in: f32, %sofar: f32, %place: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %next = arith.maximumf %in, %sofar : f32
    %wins = arith.cmpf ogt, %in, %sofar : f32
    %chosen = arith.select %wins, %here, %place : i64
    linalg.yield %next, %chosen : f32, i64
  } -> (tensor<4xf32>, tensor<4xi64>)
  %places = arith.sitofp %where : tensor<4xi64> to tensor<4xf32>
  return %best, %places : tensor<4xf32>, tensor<4xf32>
}

func.func @lookups(%table: tensor<3x4xf32>, %ids: tensor<2x?xi32>, %out: tensor<2x?x4xf32>) -> tensor<2x?x4xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(b, t, d) -> (b, t)>, affine_map<(b, t, d) -> (b, t, d)>],
      iterator_types = ["parallel", "parallel", "parallel"]} ins(%ids : tensor<2x?xi32>) outs(%out : tensor<2x?x4xf32>) {
  ^bb0(%id: i32, %old: f32):
    %row = arith.index_cast %id : i32 to index
    %d = linalg.index 2 : index
    %c0 = arith.constant 0 : index
    %rows = tensor.dim %table, %c0 : tensor<3x4xf32>
    %inside = arith.cmpi slt, %row, %rows : index
    cf.assert %inside, "out of range"
    %embedded = tensor.extract %table[%row, %d] : tensor<3x4xf32>
    %rolled = affine.apply affine_map<(d, r) -> ((d - r) mod 3)>(%d, %row)
    %mixed = tensor.extract %table[%rolled, %row] : tensor<3x4xf32>
    %before = arith.cmpi ult, %d, %row : index
    %value = scf.if %before -> f32 {
      %square = math.fpowi %mixed, %id : f32, i32
      scf.yield %square : f32
    } else {
      %sum = arith.addf %embedded, %mixed : f32
      scf.yield %sum : f32
    }
    linalg.yield %value : f32
  } -> tensor<2x?x4xf32>
  return %0 : tensor<2x?x4xf32>
}

func.func @odd_maps(%x: tensor<4x4xf32>, %long: tensor<9xf32>, %one: tensor<1x4xf32>, %out: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, i)>, affine_map<(i, j) -> (8 - 2 * i)>, affine_map<(i, j) -> (i floordiv 2 + j)>,
      affine_map<(i, j) -> (0, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x, %long, %long, %one : tensor<4x4xf32>, tensor<9xf32>, tensor<9xf32>, tensor<1x4xf32>) outs(%out : tensor<4x2xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %d: f32, %old: f32):
    %ab = math.fma %a, %b, %old : f32
    %next = math.fma %c, %d, %ab : f32
    linalg.yield %next : f32
  } -> tensor<4x2xf32>
  return %0 : tensor<4x2xf32>
}

// CONVOLUTIONS-COUNT-5: hop.convolution
func.func @convolutions(%x: tensor<?x2x7x6xf32>, %k: tensor<4x2x3x2xf32>, %y: tensor<?x4x3x4xf32>,
    %image: tensor<1x4x4x2xf32>, %filters: tensor<2x2x2x3xf32>, %out: tensor<1x3x3x3xf32>, %each: tensor<2x2x2xf32>, %same: tensor<1x3x3x2xf32>,
    %signal: tensor<5xf32>, %taps: tensor<3xf32>, %heard: tensor<?xf32>,
    %grouped: tensor<1x2x2x3x3xf32>, %kernels: tensor<2x3x2x2x2xf32>, %groups: tensor<1x2x3x2x2xf32>)
    -> (tensor<?x4x3x4xf32>, tensor<1x3x3x3xf32>, tensor<1x3x3x2xf32>, tensor<?xf32>, tensor<1x2x3x2x2xf32>) {
  %0 = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %k : tensor<?x2x7x6xf32>, tensor<4x2x3x2xf32>) outs(%y : tensor<?x4x3x4xf32>) -> tensor<?x4x3x4xf32>
  %1 = linalg.conv_2d_nhwc_hwcf ins(%image, %filters : tensor<1x4x4x2xf32>, tensor<2x2x2x3xf32>) outs(%out : tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32>
  %2 = linalg.depthwise_conv_2d_nhwc_hwc ins(%image, %each : tensor<1x4x4x2xf32>, tensor<2x2x2xf32>) outs(%same : tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  %3 = linalg.conv_1d ins(%signal, %taps : tensor<5xf32>, tensor<3xf32>) outs(%heard : tensor<?xf32>) -> tensor<?xf32>
  %4 = linalg.conv_2d_ngchw_gfchw ins(%grouped, %kernels : tensor<1x2x2x3x3xf32>, tensor<2x3x2x2x2xf32>) outs(%groups : tensor<1x2x3x2x2xf32>) -> tensor<1x2x3x2x2xf32>
  return %0, %1, %2, %3, %4 : tensor<?x4x3x4xf32>, tensor<1x3x3x3xf32>, tensor<1x3x3x2xf32>, tensor<?xf32>, tensor<1x2x3x2x2xf32>
}

// POOLS: hop.reduce max
// POOLS: hop.reduce sum
func.func @pools(%x: tensor<?x2x7x6xf32>, %y: tensor<?x2x3x3xf32>, %z: tensor<?x1x6x6xf32>) -> (tensor<?x2x3x3xf32>, tensor<?x1x6x6xf32>) {
  %window = tensor.empty() : tensor<3x2xf32>
  %0 = linalg.pooling_nchw_max {strides = dense<2> : tensor<2xi64>}
      ins(%x, %window : tensor<?x2x7x6xf32>, tensor<3x2xf32>) outs(%y : tensor<?x2x3x3xf32>) -> tensor<?x2x3x3xf32>
  %square = tensor.empty() : tensor<2x2xf32>
  %1 = linalg.pooling_nhwc_sum ins(%x, %square : tensor<?x2x7x6xf32>, tensor<2x2xf32>) outs(%z : tensor<?x1x6x6xf32>) -> tensor<?x1x6x6xf32>
  return %0, %1 : tensor<?x2x3x3xf32>, tensor<?x1x6x6xf32>
}
