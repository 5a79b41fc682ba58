// RUN: hop-opt %s --hop-autodiff='entry=product mode=grad wrt=1,0' | FileCheck %s
// RUN: not hop-opt %s --hop-autodiff 2>&1 | FileCheck %s --check-prefix=MAIN
// RUN: not hop-opt %s --hop-autodiff='entry=product wrt=3' 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: not hop-opt %s --hop-autodiff='entry=product wrt=2' 2>&1 | FileCheck %s --check-prefix=INT
// RUN: not hop-opt %s --hop-autodiff='entry=count mode=grad' 2>&1 | FileCheck %s --check-prefix=RESULT

// CHECK: func @product(%arg0: tensor<f32>, %arg1: tensor<f32>, %arg2: tensor<i32>) ->
// CHECK: return %{{.*}}, %arg0, %arg1 :
// MAIN: error: the program has no function @main; it has @product, @count
// RANGE: error: cannot differentiate in argument 3: the function has 3 arguments
// INT: error: cannot differentiate in argument 2: expected a float tensor, but got 'tensor<i32>'
// RESULT: error: cannot take the gradient of the first result: expected a float tensor, but got 'tensor<i32>'
func.func @product(%x: tensor<f32>, %y: tensor<f32>, %n: tensor<i32>) -> tensor<f32> {
  %r = arith.mulf %x, %y : tensor<f32>
  return %r : tensor<f32>
}

func.func @count(%x: tensor<f32>, %n: tensor<i32>) -> tensor<i32> {
  return %n : tensor<i32>
}
