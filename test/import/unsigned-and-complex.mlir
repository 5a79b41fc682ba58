// RUN: hop-opt %s --hop-prepare | FileCheck %s
// RUN: hop-opt %s --hop-simplify | FileCheck %s --check-prefix=SIMPLE

// CHECK-LABEL: func.func @main
//       CHECK:   %[[BITS:.*]] = arith.constant dense<[1, -56]> : tensor<2xi8>
//       CHECK:   hop.sign_cast %[[BITS]]

// Simplifying leaves alone what has not been split into plain types.
// SIMPLE-LABEL: func.func @main
//   SIMPLE-DAG:   arith.constant dense<(1.000000e+00,2.000000e+00)>
//   SIMPLE-DAG:   hop.reduce sum
!z = tensor<2xcomplex<f32>>
func.func @main(%zs: tensor<?x2xcomplex<f32>>) -> (tensor<2xui8>, !z, !z) {
  %bytes = arith.constant dense<[1, 200]> : tensor<2xui8>
  %same = arith.constant dense<(1.0, 2.0)> : !z
  %sum = hop.reduce sum %zs dims [0] : (tensor<?x2xcomplex<f32>>) -> !z
  return %bytes, %same, %sum : tensor<2xui8>, !z, !z
}
