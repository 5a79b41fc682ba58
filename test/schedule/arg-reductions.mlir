// RUN: hop-opt %s --hop-fuse | hop-opt | FileCheck %s --implicit-check-not=hop.stage --implicit-check-not=hop.arg_reduce

!x = tensor<8x100xf32>
!best = tensor<8xf32>
!at = tensor<8xi64>

// CHECK-LABEL: @one_pass_stores_no_element
// CHECK: %[[R:.*]]:2 = hop.stage [8, 100] reduce {{.*}} dims [1] ins(%arg0, %arg1 : {{.*}} -> tensor<8xf32>, tensor<8xi64>
// CHECK: arith.addf
// CHECK: } combine {
// CHECK: arith.cmpi slt, {{.*}} {hop.tie_break}
// CHECK: return %[[R]]#0, %[[R]]#1
func.func @one_pass_stores_no_element(%a: !x, %b: !x) -> (!best, !at) {
  %x = arith.addf %a, %b : !x
  %best = hop.reduce max %x dims [1] : (!x) -> !best
  %at = hop.arg_reduce max %x dims [1] : (!x) -> !at
  return %best, %at : !best, !at
}

// CHECK-LABEL: @elements_that_are_needed_later
// CHECK: hop.stage [8, 100] reduce {{.*}} -> tensor<8x100xf32>, tensor<8xi64>
func.func @elements_that_are_needed_later(%a: !x, %b: !x) -> (!x, !at) {
  %x = arith.addf %a, %b : !x
  %at = hop.arg_reduce min %x dims [1] : (!x) -> !at
  return %x, %at : !x, !at
}

// CHECK-LABEL: @another_kind_or_axis
// CHECK-DAG: hop.stage [8, 100] reduce min dims [1]
// CHECK-DAG: hop.stage [8, 100] reduce max dims [0]
// CHECK-DAG: hop.stage [8, 100] reduce dense
func.func @another_kind_or_axis(%x: !x) -> (!best, tensor<100xf32>, !at) {
  %least = hop.reduce min %x dims [1] : (!x) -> !best
  %columns = hop.reduce max %x dims [0] : (!x) -> tensor<100xf32>
  %at = hop.arg_reduce max %x dims [1] : (!x) -> !at
  return %least, %columns, %at : !best, tensor<100xf32>, !at
}
