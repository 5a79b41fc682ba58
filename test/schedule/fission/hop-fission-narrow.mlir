// RUN: hop-opt %s --hop-fission | FileCheck %s

!w = tensor<32x32xf32>
!t = tensor<32x8xf32>
!h = tensor<8x32xf32>
!narrow = tensor<8x32xbf16>

// The loop stacks the narrow value, and the product widens it afterwards.
// CHECK-LABEL: @widened_factor
// CHECK:       hop.scan {{.*}} -> ({{.*}}tensor<?x8x32xbf16>)
// CHECK:       arith.extf %{{.*}} : tensor<?x8x32xbf16>
// CHECK:       hop.matmul
func.func @widened_factor(%dw0: !w, %h0: !narrow, %xs: tensor<?x32x8xf32>) -> !w {
  %r:2 = hop.scan carry(%dw = %dw0, %h = %h0) over(%x = %xs)
      : (!w, !narrow, tensor<?x32x8xf32>) -> (!w, !narrow) {
    %wide = arith.extf %h : !narrow to !h
    %term = hop.matmul %x, %wide : (!t, !h) -> !w
    %sum = arith.addf %dw, %term : !w
    %y = math.tanh %wide : !h
    %next = arith.truncf %y : !h to !narrow
    hop.yield %sum, %next : !w, !narrow
  }
  return %r#0 : !w
}
