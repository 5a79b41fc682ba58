// RUN: hop-opt %s --hop-unstack-outputs | FileCheck %s

!step = tensor<64xf32>
!stack = tensor<1000x64xf32>

// CHECK-LABEL: @total_and_sample
// CHECK: %[[R:.*]]:3 = hop.scan {{.*}} -> (tensor<64xf32>, tensor<64xf32>, tensor<11x64xf32>)
// CHECK-DAG: arith.addf {{.*}}hop.running_sum
// CHECK-DAG: hop.dynamic_update_slice
// CHECK: hop.yield
// CHECK-DAG: hop.reduce sum %[[R]]#1 dims [0]
// CHECK-DAG: hop.slice %[[R]]#2
func.func @total_and_sample(%init: !step) -> (tensor<f32>, tensor<10x64xf32>) {
  %last, %ys = hop.scan carry(%h = %init) length(1000) : (!step) -> (!step, !stack) {
    %next = math.tanh %h : !step
    hop.yield %next, %next : !step, !step
  }
  %sample = hop.slice %ys offsets [0, 0] steps [100, 1] : (!stack) -> tensor<10x64xf32>
  %sum = hop.reduce sum %ys dims [0, 1] : (!stack) -> tensor<f32>
  return %sum, %sample : tensor<f32>, tensor<10x64xf32>
}

// CHECK-LABEL: @independent_steps
// CHECK: %[[SUMS:.*]] = hop.scan over({{.*}} -> tensor<1000xf32>
// CHECK: hop.reduce sum %[[SUMS]]
func.func @independent_steps(%xs: !stack) -> tensor<f32> {
  %ys = hop.scan over(%x = %xs) : (!stack) -> !stack {
    %y = math.tanh %x : !step
    hop.yield %y : !step
  }
  %sum = hop.reduce sum %ys dims [0, 1] : (!stack) -> tensor<f32>
  return %sum : tensor<f32>
}

// CHECK-LABEL: @needed_anyway
// CHECK: hop.scan {{.*}} -> (tensor<64xf32>, tensor<1000x64xf32>)
func.func @needed_anyway(%init: !step) -> (!step, !stack) {
  %last, %ys = hop.scan carry(%h = %init) length(1000) : (!step) -> (!step, !stack) {
    %next = math.tanh %h : !step
    hop.yield %next, %next : !step, !step
  }
  %sum = hop.reduce sum %ys dims [0] : (!stack) -> !step
  return %sum, %ys : !step, !stack
}

// CHECK-LABEL: @small_stack
// CHECK: hop.scan {{.*}} -> (tensor<64xf32>, tensor<10x64xf32>)
func.func @small_stack(%init: !step) -> !step {
  %last, %ys = hop.scan carry(%h = %init) length(10) : (!step) -> (!step, tensor<10x64xf32>) {
    %next = math.tanh %h : !step
    hop.yield %next, %next : !step, !step
  }
  %sum = hop.reduce sum %ys dims [0] : (tensor<10x64xf32>) -> !step
  return %sum : !step
}
