// CSE merges the scalar 2 with the 2 that the stage adds, so the stage needs a copy of it.

// RUN: hop-opt %s --hop-decompose --hop-fuse --cse --hop-scan-to-while --hop-assign-layouts | FileCheck %s
// RUN: hopc run %s 5 3 | FileCheck %s --check-prefix=RESULT
// RUN: hopc run %s 5 3 --target cuda | FileCheck %s --check-prefix=RESULT
// RESULT: tensor<i32> 7

// CHECK: hop.stage
// CHECK: %[[TWO:.*]] = arith.constant 2 : i32
// CHECK: arith.addi %{{.*}}, %[[TWO]]
func.func @main(%x: tensor<i32>, %y: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %two = arith.constant 2 : i32
  %number = tensor.extract %y[] : tensor<i32>
  %twice = arith.muli %number, %two : i32
  %doubled = tensor.from_elements %twice : tensor<i32>
  %twos = arith.constant dense<2> : tensor<i32>
  %sum = arith.addi %x, %twos : tensor<i32>
  return %doubled, %sum : tensor<i32>, tensor<i32>
}
