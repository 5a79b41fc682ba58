// RUN: %compare %s %t interp cpu
// RUN: hop-opt %s --hop-prepare=entry=nested | FileCheck %s --implicit-check-not=while_loop --implicit-check-not=dynamic_

// Both loops become scans, with inputs and outputs.
// CHECK: hop.scan {{.*}}over(
// CHECK: hop.scan {{.*}}over(
func.func @nested(%x: tensor<?x4xf32>, %out: tensor<f32>) -> (tensor<?x4xf32>, tensor<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %half = arith.constant 0.5 : f32
  %n = tensor.dim %x, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%n) : tensor<?x4xf32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%rows = %empty, %outer = %half) -> (tensor<?x4xf32>, f32) {
    %s:2 = scf.for %j = %c0 to %c4 step %c1 iter_args(%ys = %rows, %sum = %outer) -> (tensor<?x4xf32>, f32) {
      %back = affine.apply affine_map<(j) -> (3 - j)>(%j)
      %element = tensor.extract %x[%i, %back] : tensor<?x4xf32>
      %next = math.fma %sum, %half, %element : f32
      %written = tensor.insert %next into %ys[%i, %j] : tensor<?x4xf32>
      scf.yield %written, %next : tensor<?x4xf32>, f32
    }
    scf.yield %s#0, %s#1 : tensor<?x4xf32>, f32
  }
  %total = tensor.insert %r#1 into %out[] : tensor<f32>
  return %r#0, %total : tensor<?x4xf32>, tensor<f32>
}

func.func @tiles(%x: tensor<7xf32>, %y: tensor<4x6xf32>) -> (tensor<7xf32>, tensor<4x6xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %0 = scf.for %i = %c0 to %c7 step %c3 iter_args(%out = %x) -> tensor<7xf32> {
    %size = affine.min affine_map<(i) -> (3, 7 - i)>(%i)
    %tile = tensor.extract_slice %x[%i] [%size] [1] : tensor<7xf32> to tensor<?xf32>
    %powers = linalg.exp ins(%tile : tensor<?xf32>) outs(%tile : tensor<?xf32>) -> tensor<?xf32>
    %next = tensor.insert_slice %powers into %out[%i] [%size] [1] : tensor<?xf32> into tensor<7xf32>
    scf.yield %next : tensor<7xf32>
  }
  %1 = scf.forall (%i, %j) = (0, 0) to (4, 6) step (2, 3) shared_outs(%out = %y) -> tensor<4x6xf32> {
    %tile = tensor.extract_slice %out[%i, %j] [2, 3] [1, 1] : tensor<4x6xf32> to tensor<2x3xf32>
    %squares = arith.mulf %tile, %tile : tensor<2x3xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %squares into %out[%i, %j] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<4x6xf32>
    }
  }
  return %0, %1 : tensor<7xf32>, tensor<4x6xf32>
}

func.func @whiles(%x: tensor<f32>) -> tensor<3xf32> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c5 = arith.constant 5 : i32
  %limit = arith.constant 50.0 : f32
  %start = tensor.extract %x[] : tensor<f32>
  %counted:2 = scf.while (%i = %c0, %v = %start) : (i32, f32) -> (f32, i32) {
    %go = arith.cmpi slt, %i, %c5 : i32
    scf.condition(%go) %v, %i : f32, i32
  } do {
  ^bb0(%v: f32, %i: i32):
    %next = math.cos %v : f32
    %j = arith.addi %i, %c1 : i32
    scf.yield %j, %next : i32, f32
  }
  %grown:2 = scf.while (%v = %start) : (f32) -> (f32, f32) {
    %next = math.exp %v : f32
    %go = arith.cmpf olt, %next, %limit : f32
    scf.condition(%go) %next, %v : f32, f32
  } do {
  ^bb0(%next: f32, %old: f32):
    scf.yield %next : f32
  }
  %all = tensor.from_elements %counted#0, %grown#0, %grown#1 : tensor<3xf32>
  return %all : tensor<3xf32>
}

func.func @branches(%x: tensor<6xf32>) -> tensor<6xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zero = arith.constant 0.0 : f32
  %0 = scf.for %i = %c0 to %c6 step %c1 iter_args(%out = %x) -> tensor<6xf32> {
    %element = tensor.extract %out[%i] : tensor<6xf32>
    %value = scf.index_switch %i -> f32
    case 4 {
      %power = math.exp %element : f32
      scf.yield %power : f32
    }
    case 1 {
      scf.yield %zero : f32
    }
    default {
      %negative = scf.execute_region -> f32 {
        %flipped = arith.negf %element : f32
        scf.yield %flipped : f32
      }
      scf.yield %negative : f32
    }
    %is_kept = arith.cmpf oge, %value, %zero : f32
    scf.if %is_kept {
    }
    %next = scf.if %is_kept -> tensor<6xf32> {
      %written = tensor.insert %value into %out[%i] : tensor<6xf32>
      scf.yield %written : tensor<6xf32>
    } else {
      scf.yield %out : tensor<6xf32>
    }
    scf.yield %next : tensor<6xf32>
  }
  return %0 : tensor<6xf32>
}
