// RUN: hop-opt %s --hop-expand-math | FileCheck %s \
// RUN:   --implicit-check-not=math.exp --implicit-check-not=math.log \
// RUN:   --implicit-check-not=math.tanh --implicit-check-not=hop.sigmoid \
// RUN:   --implicit-check-not=arith.divf

// CHECK-LABEL: @exp_needs_no_division
// CHECK: llvm.intr.fmuladd{{.*}} -> vector<8xf32>
func.func @exp_needs_no_division(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: @others_need_one_division
// CHECK-COUNT-3: arith.divf
func.func @others_need_one_division(%x: f64) -> f64 {
  %a = math.log %x : f64
  %b = math.tanh %a : f64
  %c = hop.sigmoid %b : f64
  return %c : f64
}

// CHECK-LABEL: @divisor_is_guarded
// CHECK-SAME: (%[[A:.*]]: i32, %[[B:.*]]: i32)
// CHECK: %[[SAFE:.*]] = arith.select %{{.*}}, %c1_i32, %[[B]]
// CHECK: %[[Q:.*]] = arith.divui %[[A]], %[[SAFE]]
// CHECK: arith.select %{{.*}}, %c-1_i32, %[[Q]]
func.func @divisor_is_guarded(%a: i32, %b: i32) -> i32 {
  %q = arith.divui %a, %b : i32
  return %q : i32
}

// CHECK-LABEL: @indices_and_tensors_stay
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: math.exp
// CHECK-NEXT: return
func.func @indices_and_tensors_stay(%i: index, %j: index, %x: tensor<4xf32>) -> (index, tensor<4xf32>) {
  %q = arith.divsi %i, %j : index
  %y = math.exp %x : tensor<4xf32>
  return %q, %y : index, tensor<4xf32>
}

// CHECK-LABEL: @small_constant_power
// CHECK-NOT: math.powf
// CHECK: return
func.func @small_constant_power(%x: f32) -> f32 {
  %three = arith.constant 3.0 : f32
  %y = math.powf %x, %three : f32
  return %y : f32
}

// So many products would round too often.
// CHECK-LABEL: @large_constant_power
// CHECK: math.powf
func.func @large_constant_power(%x: f32) -> f32 {
  %nine = arith.constant 9.0 : f32
  %y = math.powf %x, %nine : f32
  return %y : f32
}
