// Ops and forms that JAX never emits on the CPU. test/python compares the rest with XLA.

// RUN: hopc run %s --target interp --entry tuples 2 | FileCheck %s --check-prefix=TUPLES
// TUPLES: 5
// TUPLES: 64
func.func @tuples(%start: tensor<i32>) -> tuple<tensor<i32>, tensor<i32>> {
  %zero = "stablehlo.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %first = "stablehlo.tuple"(%zero, %start) : (tensor<i32>, tensor<i32>) -> tuple<tensor<i32>, tensor<i32>>
  %last = "stablehlo.while"(%first) ({
  ^bb0(%state: tuple<tensor<i32>, tensor<i32>>):
    %i = "stablehlo.get_tuple_element"(%state) {index = 0 : i32} : (tuple<tensor<i32>, tensor<i32>>) -> tensor<i32>
    %five = "stablehlo.constant"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
    %go = "stablehlo.compare"(%i, %five) {comparison_direction = #stablehlo<comparison_direction LT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%state: tuple<tensor<i32>, tensor<i32>>):
    %i = "stablehlo.get_tuple_element"(%state) {index = 0 : i32} : (tuple<tensor<i32>, tensor<i32>>) -> tensor<i32>
    %x = "stablehlo.get_tuple_element"(%state) {index = 1 : i32} : (tuple<tensor<i32>, tensor<i32>>) -> tensor<i32>
    %one = "stablehlo.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %j = "stablehlo.add"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %y = "stablehlo.add"(%x, %x) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %next = "stablehlo.tuple"(%j, %y) : (tensor<i32>, tensor<i32>) -> tuple<tensor<i32>, tensor<i32>>
    "stablehlo.return"(%next) : (tuple<tensor<i32>, tensor<i32>>) -> ()
  }) : (tuple<tensor<i32>, tensor<i32>>) -> tuple<tensor<i32>, tensor<i32>>
  return %last : tuple<tensor<i32>, tensor<i32>>
}

// A negative index takes the last branch, and an integer's negative power is 0.
// RUN: hopc run %s --target interp --entry branches -1 false | FileCheck %s --check-prefix=LAST
// LAST: tensor<i32> 1{{$}}
// RUN: hopc run %s --target interp --entry branches 1 true | FileCheck %s --check-prefix=POWER
// POWER: tensor<i32> 0{{$}}
func.func @branches(%index: tensor<i32>, %inverts: tensor<i1>) -> tensor<i32> {
  %three = "stablehlo.constant"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %picked = "stablehlo.case"(%index) ({
    "stablehlo.return"(%index) : (tensor<i32>) -> ()
  }, {
    "stablehlo.return"(%three) : (tensor<i32>) -> ()
  }, {
    %negated = "stablehlo.negate"(%index) : (tensor<i32>) -> tensor<i32>
    "stablehlo.return"(%negated) : (tensor<i32>) -> ()
  }) : (tensor<i32>) -> tensor<i32>
  %result = "stablehlo.if"(%inverts) ({
    %exponent = "stablehlo.constant"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
    %inverse = "stablehlo.power"(%picked, %exponent) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "stablehlo.return"(%inverse) : (tensor<i32>) -> ()
  }, {
    "stablehlo.return"(%picked) : (tensor<i32>) -> ()
  }) : (tensor<i1>) -> tensor<i32>
  return %result : tensor<i32>
}

// The first comparator orders by a key, the last digit. The second gives the same order, but shows no key.
// RUN: hopc run %s --entry sorts | FileCheck %s --check-prefix=SORTS
// SORTS-COUNT-2: [40, 21, 11, 31, 12, 3, 9]
func.func @sorts() -> (tensor<7xi32>, tensor<7xi32>) {
  %x = "stablehlo.constant"() {value = dense<[9, 21, 12, 11, 40, 3, 31]> : tensor<7xi32>} : () -> tensor<7xi32>
  %ten = "stablehlo.constant"() {value = dense<10> : tensor<i32>} : () -> tensor<i32>
  %by_key = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %p = "stablehlo.remainder"(%a, %ten) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %q = "stablehlo.remainder"(%b, %ten) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %less = "stablehlo.compare"(%q, %p) {comparison_direction = #stablehlo<comparison_direction GT>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%less) : (tensor<i1>) -> ()
  }) {is_stable = true} : (tensor<7xi32>) -> tensor<7xi32>
  %merged = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %p = "stablehlo.remainder"(%a, %ten) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %q = "stablehlo.remainder"(%b, %ten) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %more = "stablehlo.compare"(%p, %q) {comparison_direction = #stablehlo<comparison_direction GE>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %less = "stablehlo.not"(%more) : (tensor<i1>) -> tensor<i1>
    "stablehlo.return"(%less) : (tensor<i1>) -> ()
  }) {dimension = 0 : i64, is_stable = true} : (tensor<7xi32>) -> tensor<7xi32>
  return %by_key, %merged : tensor<7xi32>, tensor<7xi32>
}

// RUN: hopc run %s --target interp --entry matrices | FileCheck %s --check-prefix=MATRICES
// MATRICES: {{\[}}[2, 1], [0, 3]]
// MATRICES: {{\[}}[4, 5], [0, 9]]
// MATRICES: {{\[}}[2, 4], [0, 6]]
func.func @matrices() -> (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) {
  %a = "stablehlo.constant"() {value = dense_resource<upper> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %u = "stablehlo.cholesky"(%a) {lower = false} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %square = "stablehlo.dot"(%u, %u) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %gap = "stablehlo.map"(%square, %u) ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %d = func.call @distance(%p, %q) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%d) : (tensor<f32>) -> ()
  }) {dimensions = array<i64: 0, 1>} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %u, %square, %gap : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>
}

func.func private @distance(%p: tensor<f32>, %q: tensor<f32>) -> tensor<f32> {
  %d = "stablehlo.subtract"(%p, %q) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %d : tensor<f32>
}

// The starts lie along the first axis of the indices, and the kernel is reversed.
// RUN: hopc run %s --target interp --entry windows | FileCheck %s --check-prefix=WINDOWS
// WINDOWS: [2, 4, 6]
// WINDOWS: {{\[}}[1, 4, 3], [8, 5, 6]]
// WINDOWS: [24, 46]
// WINDOWS: [1, 3, 11]
func.func @windows() -> (tensor<3xi32>, tensor<2x3xi32>, tensor<1x1x2xi32>, tensor<3xi32>) {
  %x = "stablehlo.constant"() {value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>} : () -> tensor<2x3xi32>
  %starts = "stablehlo.constant"() {value = dense<[[0, 1, 7], [1, 0, 2]]> : tensor<2x3xi64>} : () -> tensor<2x3xi64>
  %picked = "stablehlo.gather"(%x, %starts) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 1], start_index_map = [0, 1]>, slice_sizes = array<i64: 1, 1>} : (tensor<2x3xi32>, tensor<2x3xi64>) -> tensor<3xi32>
  %doubled = "stablehlo.scatter"(%x, %starts, %picked) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    %sum = "stablehlo.add"(%old, %new) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "stablehlo.return"(%sum) : (tensor<i32>) -> ()
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [0, 1]>} : (tensor<2x3xi32>, tensor<2x3xi64>, tensor<3xi32>) -> tensor<2x3xi32>
  %signal = "stablehlo.reshape"(%picked) : (tensor<3xi32>) -> tensor<1x1x3xi32>
  %kernel = "stablehlo.constant"() {value = dense<[[[1, 10]]]> : tensor<1x1x2xi32>} : () -> tensor<1x1x2xi32>
  %filtered = "stablehlo.convolution"(%signal, %kernel) {dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>, window_reversal = array<i1: true>} : (tensor<1x1x3xi32>, tensor<1x1x2xi32>) -> tensor<1x1x2xi32>
  %one = "stablehlo.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %source = "stablehlo.constant"() {value = dense<[0, 2, 4, 6]> : tensor<4xi32>} : () -> tensor<4xi32>
  %spread = "stablehlo.select_and_scatter"(%picked, %source, %one) ({
  ^bb0(%p: tensor<i32>, %q: tensor<i32>):
    %keeps = "stablehlo.compare"(%p, %q) {comparison_direction = #stablehlo<comparison_direction GE>} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%keeps) : (tensor<i1>) -> ()
  }, {
  ^bb0(%p: tensor<i32>, %q: tensor<i32>):
    %sum = "stablehlo.add"(%p, %q) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "stablehlo.return"(%sum) : (tensor<i32>) -> ()
  }) {padding = dense<1> : tensor<1x2xi64>, window_dimensions = array<i64: 2>} : (tensor<3xi32>, tensor<4xi32>, tensor<i32>) -> tensor<3xi32>
  return %picked, %doubled, %filtered, %spread : tensor<3xi32>, tensor<2x3xi32>, tensor<1x1x2xi32>, tensor<3xi32>
}

// The rows have the means 2 and 7 and the variances 9 and 0, so with epsilon the deviations are 5 and 4.
// RUN: hopc run %s --target interp --entry norms | FileCheck %s --check-prefix=NORMS
// NORMS-COUNT-2: {{\[}}[-5, 7], [2, 2]]
// NORMS: [2, 7]
// NORMS: [9, 0]
// NORMS: {{\[}}[-3.8{{.*}}, 3.8{{.*}}], [0, 0]]
// NORMS: [3.6{{.*}}, 0]
// NORMS: [4, 14]
// NORMS: {{\[}}[-1], [7]]
!rows = tensor<2x2xf32>
!each = tensor<2xf32>
func.func @norms() -> (!rows, !rows, !each, !each, !rows, !each, !each, tensor<2x1xf32>) {
  %x = "stablehlo.constant"() {value = dense<[[-1.0, 5.0], [7.0, 7.0]]> : !rows} : () -> !rows
  %scale = "stablehlo.constant"() {value = dense<[10.0, 3.0]> : !each} : () -> !each
  %offset = "stablehlo.constant"() {value = dense<[1.0, 2.0]> : !each} : () -> !each
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 16.0 : f32, feature_index = 0} : (!rows, !each, !each) -> (!rows, !each, !each)
  %z = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance) {epsilon = 16.0 : f32, feature_index = 0} : (!rows, !each, !each, !each, !each) -> !rows
  %d:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %x) {epsilon = 16.0 : f32, feature_index = 0} : (!rows, !each, !each, !each, !rows) -> (!rows, !each, !each)
  %least:2 = "stablehlo.custom_call"(%x) {call_target_name = "mhlo.topk", mhlo.attributes = {k = 1, largest = false}} : (!rows) -> (tensor<2x1xf32>, tensor<2x1xi32>)
  return %y, %z, %mean, %variance, %d#0, %d#1, %d#2, %least#0 : !rows, !rows, !each, !each, !rows, !each, !each, tensor<2x1xf32>
}

// [[4, 2], [NaN, 10]]
{-# dialect_resources: {builtin: {upper: "0x0400000000008040000000400000C07F00002041"}} #-}
