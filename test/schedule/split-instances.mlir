// RUN: hop-opt %s --split-input-file --verify-diagnostics --hop-split-instances='workers=2 remarks' | FileCheck %s
// RUN: hop-opt %s --split-input-file --hop-split-instances=min-work=1000000000 | not grep hop.parallel

// CHECK-LABEL: @batch_is_independent
// CHECK:       hop.parallel 2 join [1] -> tensor<?x16x8xf32>
// CHECK:         hop.matmul {{.*}} -> tensor<8x8xf32>
!state = tensor<16x8xf32>
!steps = tensor<?x16x8xf32>
func.func @batch_is_independent(%w: tensor<8x8xf32>, %h0: !state, %xs: !steps) -> !steps {
  // expected-remark @below {{dimension 0 of carry 0 is independent}}
  // expected-remark @below {{dimension 1 of carry 0 is coupled}}
  %last, %ys = hop.scan carry(%h = %h0) over(%x = %xs) : (!state, !steps) -> (!state, !steps) {
    %product = hop.matmul %h, %w : (!state, tensor<8x8xf32>) -> !state
    %next = arith.addf %product, %x : !state
    hop.yield %next, %next : !state, !state
  }
  return %ys : !steps
}

// -----

// Only the first instance starts from the total's init.
// CHECK-LABEL: @sum_that_no_step_reads
// CHECK:       %[[SHARES:.*]] = hop.parallel 2 join [0] -> tensor<2xf32>
// CHECK:         %[[INIT:.*]] = arith.select %{{.*}}, %arg1, %{{.*}} : tensor<f32>
// CHECK:         hop.scan carry({{.*}} = %[[INIT]])
// CHECK:       hop.reduce sum %[[SHARES]] dims [0]
!state = tensor<256xf32>
func.func @sum_that_no_step_reads(%h0: !state, %total0: tensor<f32>) -> tensor<f32> {
  // expected-remark @below {{dimension 0 of carry 0 is reducing}}
  %r:2 = hop.scan carry(%h = %h0, %total = %total0) length(9) : (!state, tensor<f32>) -> (!state, tensor<f32>) {
    %next = math.tanh %h : !state
    %sum = hop.reduce sum %next dims [0] : (!state) -> tensor<f32>
    %more = arith.addf %total, %sum : tensor<f32>
    hop.yield %next, %more : !state, tensor<f32>
  }
  return %r#1 : tensor<f32>
}

// -----

// CHECK-LABEL: @sum_that_the_step_reads
// CHECK-NOT:   hop.parallel
!state = tensor<256xf32>
func.func @sum_that_the_step_reads(%h0: !state) -> !state {
  // expected-remark @below {{dimension 0 of carry 0 is coupled}}
  %last = hop.scan carry(%h = %h0) length(9) : (!state) -> !state {
    %sum = hop.reduce sum %h dims [0] : (!state) -> tensor<f32>
    %all = hop.broadcast %sum dims [] : (tensor<f32>) -> !state
    %next = arith.subf %h, %all : !state
    hop.yield %next : !state
  }
  return %last : !state
}

// -----

// CHECK-LABEL: @transposed_carry
// CHECK-NOT:   hop.parallel
!state = tensor<16x16xf32>
func.func @transposed_carry(%h0: !state) -> !state {
  // expected-remark @below {{of carry 0 is coupled}}
  %last = hop.scan carry(%h = %h0) length(9) : (!state) -> !state {
    %turned = hop.transpose %h dims [1, 0] : (!state) -> !state
    %next = math.tanh %turned : !state
    hop.yield %next : !state
  }
  return %last : !state
}

// -----

// The rows of %dw are independent, but most of the work has no such axis.
// CHECK-LABEL: @axis_of_little_work
// CHECK-NOT:   hop.parallel
!row = tensor<1x64xf32>
!w = tensor<64x64xf32>
func.func @axis_of_little_work(%w: !w, %h0: !row, %dw0: !w, %xs: tensor<9x64x1xf32>) -> !w {
  // expected-remark @below {{dimension 0 of carry 0 is reducing}}
  // expected-remark @below {{dimension 1 of carry 0 is coupled}}
  // expected-remark @below {{dimension 0 of carry 1 is independent}}
  // expected-remark @below {{dimension 1 of carry 1 is coupled}}
  %r:2 = hop.scan carry(%h = %h0, %dw = %dw0) over(%x = %xs) : (!row, !w, tensor<9x64x1xf32>) -> (!row, !w) {
    %next = hop.matmul %h, %w : (!row, !w) -> !row
    %term = hop.matmul %x, %next : (tensor<64x1xf32>, !row) -> !w
    %more = arith.addf %dw, %term : !w
    hop.yield %next, %more : !row, !w
  }
  return %r#1 : !w
}

// -----

// Each share of these totals would double at every step, and could overflow
// where the shares cancel.
// CHECK-LABEL: @sums_that_a_step_grows
// CHECK-NOT:   hop.parallel
!state = tensor<256xf32>
!total = tensor<f32>
func.func @sums_that_a_step_grows(%h0: !state, %total0: !total) -> (!total, !total) {
  %two = arith.constant dense<2.0> : !total
  // expected-remark @below {{dimension 0 of carry 0 is coupled}}
  %scaled:2 = hop.scan carry(%h = %h0, %total = %total0) length(200) : (!state, !total) -> (!state, !total) {
    %next = math.tanh %h : !state
    %sum = hop.reduce sum %next dims [0] : (!state) -> !total
    %twice = arith.mulf %total, %two : !total
    %more = arith.addf %twice, %sum : !total
    hop.yield %next, %more : !state, !total
  }
  // expected-remark @below {{dimension 0 of carry 0 is coupled}}
  %added:2 = hop.scan carry(%h = %h0, %total = %total0) length(200) : (!state, !total) -> (!state, !total) {
    %next = math.tanh %h : !state
    %sum = hop.reduce sum %next dims [0] : (!state) -> !total
    %once = arith.addf %total, %sum : !total
    %more = arith.addf %once, %total : !total
    hop.yield %next, %more : !state, !total
  }
  return %scaled#1, %added#1 : !total, !total
}

// -----

// CHECK-LABEL: @prime_batch
// CHECK:       hop.parallel 2 join [0] -> tensor<37x8xf32> attributes {hop.typical_extent = 19 : i64}
// CHECK:         hop.matmul {{.*}} -> tensor<?x8xf32>
!state = tensor<37x8xf32>
func.func @prime_batch(%w: tensor<8x8xf32>, %h0: !state) -> !state {
  // expected-remark @below {{dimension 0 of carry 0 is independent}}
  // expected-remark @below {{dimension 1 of carry 0 is coupled}}
  %last = hop.scan carry(%h = %h0) length(9) : (!state) -> !state {
    %next = hop.matmul %h, %w : (!state, tensor<8x8xf32>) -> !state
    hop.yield %next : !state
  }
  return %last : !state
}

// -----

// CHECK-LABEL: @any_number_of_steps_without_a_carry
// CHECK:       hop.parallel %{{.*}} extents(%{{.*}}) join [0] -> tensor<?xf32>
// CHECK:         hop.scan
func.func @any_number_of_steps_without_a_carry(%xs: tensor<?xf32>) -> tensor<?xf32> {
  %ys = hop.scan over(%x = %xs) : (tensor<?xf32>) -> tensor<?xf32> {
    %y = math.exp %x : tensor<f32>
    hop.yield %y : tensor<f32>
  }
  return %ys : tensor<?xf32>
}
