// RUN: hop-opt %s --split-input-file --hop-fuse | FileCheck %s

// Both stages subtract for themselves, and the first stores only its sums.
// CHECK-LABEL: @large_shifted_tensor
// CHECK:       hop.stage [512, 1024] reduce sum {{.*}} -> tensor<512xf32> {
// CHECK:         arith.subf
// CHECK:       hop.stage [512, 1024] ins
// CHECK:         arith.subf
!all = tensor<512x1024xf32>
func.func @large_shifted_tensor(%x: !all, %m: tensor<512xf32>) -> !all {
  %ms = hop.broadcast %m dims [0] : (tensor<512xf32>) -> !all
  %shifted = arith.subf %x, %ms : !all
  %s = hop.reduce sum %shifted dims [1] : (!all) -> tensor<512xf32>
  %ss = hop.broadcast %s dims [0] : (tensor<512xf32>) -> !all
  %y = arith.divf %shifted, %ss : !all
  return %y : !all
}

// -----

// CHECK-LABEL: @small_shifted_tensor
// CHECK:       arith.subf
// CHECK-NOT:   arith.subf
!all = tensor<512x16xf32>
func.func @small_shifted_tensor(%x: !all, %m: tensor<512xf32>) -> !all {
  %ms = hop.broadcast %m dims [0] : (tensor<512xf32>) -> !all
  %shifted = arith.subf %x, %ms : !all
  %s = hop.reduce sum %shifted dims [1] : (!all) -> tensor<512xf32>
  %ss = hop.broadcast %s dims [0] : (tensor<512xf32>) -> !all
  %y = arith.divf %shifted, %ss : !all
  return %y : !all
}

// -----

// CHECK-LABEL: @one_hot
// CHECK:       hop.stage [8, 100] reduce sum {{.*}} -> tensor<8xf32> {
// CHECK:         arith.select
// CHECK:       hop.stage [8, 100] ins
// CHECK:         arith.select
!all = tensor<8x100xf32>
!labels = tensor<8x100xi32>
func.func @one_hot(%targets: tensor<8xi32>, %classes: tensor<100xi32>, %g: tensor<8xf32>) -> !all {
  %ts = hop.broadcast %targets dims [0] : (tensor<8xi32>) -> !labels
  %cs = hop.broadcast %classes dims [1] : (tensor<100xi32>) -> !labels
  %gs = hop.broadcast %g dims [0] : (tensor<8xf32>) -> !all
  %zero = arith.constant dense<0.0> : tensor<f32>
  %zeros = hop.broadcast %zero dims [] : (tensor<f32>) -> !all
  %hit = arith.cmpi eq, %ts, %cs : !labels
  %hot = arith.select %hit, %gs, %zeros : tensor<8x100xi1>, !all
  %s = hop.reduce sum %hot dims [1] : (!all) -> tensor<8xf32>
  %ss = hop.broadcast %s dims [0] : (tensor<8xf32>) -> !all
  %y = arith.divf %hot, %ss : !all
  return %y : !all
}
