// What upstream's own lowering cannot run, or Hop takes in its own way.

// RUN: hopc run %s --entry resources --target interp | FileCheck %s --check-prefix=RESOURCES
// RESOURCES:      tensor<3xf32> [1, 0, 3]
// RESOURCES-NEXT: tensor<3xi32> [1065353216, 1073741824, 1077936128]
func.func @resources() -> (tensor<3xf32>, tensor<3xi32>) {
  %x = arith.constant dense_resource<numbers> : tensor<3xf32>
  %mask = arith.constant dense_resource<flags> : tensor<3xi1>
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %kept = arith.select %mask, %x, %zeros : tensor<3xi1>, tensor<3xf32>
  %bits = tensor.bitcast %x : tensor<3xf32> to tensor<3xi32>
  return %kept, %bits : tensor<3xf32>, tensor<3xi32>
}

// RUN: hopc run %s --entry softmax --target interp | FileCheck %s --check-prefix=SOFTMAX
// SOFTMAX: tensor<2x2xf32> {{\[\[}}0.5, 0], [0.5, 1]]
func.func @softmax() -> tensor<2x2xf32> {
  %x = arith.constant dense<[[500.0, -200.0], [500.0, 200.0]]> : tensor<2x2xf32>
  %y = linalg.softmax dimension(0) ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// Scalars are passed and differentiated, and mix with Hop's own ops.
// RUN: hopc run %s --entry power 3 4 --grad 0 --target interp | FileCheck %s --check-prefix=POWER
// POWER:      tensor<f64> 81
// POWER-NEXT: tensor<f64> 108
func.func @power(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%p = %one) -> f64 {
    %boxed = tensor.from_elements %p : tensor<f64>
    %same = hop.clone %boxed : tensor<f64>
    %q = tensor.extract %same[] : tensor<f64>
    %next = arith.mulf %q, %x : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// RUN: not hopc bench %s --entry cast --extent 5 --target interp 2>&1 | FileCheck %s --check-prefix=CAST
// CAST: dimension 0 of argument 0 is 5{{.*}}values.mlir:[[@LINE+2]]:{{.*}} needs them equal
func.func @cast(%x: tensor<?xf32>) -> tensor<4xf32> {
  %y = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}

// Each index is clamped by itself, also where one gather takes two.
// RUN: hopc run %s --entry clamped --target interp | FileCheck %s --check-prefix=CLAMPED
// CLAMPED: tensor<3xi32> [2, 3, 2]
func.func @clamped() -> tensor<3xi32> {
  %table = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %rows = arith.constant dense<[0, 5, -1]> : tensor<3xindex>
  %columns = arith.constant dense<[2, 0, 1]> : tensor<3xindex>
  %r = tensor.generate {
  ^bb0(%i: index):
    %row = tensor.extract %rows[%i] : tensor<3xindex>
    %column = tensor.extract %columns[%i] : tensor<3xindex>
    %element = tensor.extract %table[%row, %column] : tensor<2x2xi32>
    tensor.yield %element : i32
  } : tensor<3xi32>
  return %r : tensor<3xi32>
}

{-#
  dialect_resources: {
    builtin: {
      numbers: "0x040000000000803F0000004000004040",
      flags: "0x01000000010001"
    }
  }
#-}
