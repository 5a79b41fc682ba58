// RUN: hop-opt %s --split-input-file --verify-diagnostics --hop-lower-element-types | FileCheck %s

// A complex carry becomes two real ones, and a complex argument gains a last dimension.
// CHECK-LABEL: func.func @carry(%{{.*}}: tensor<2xf32>, %{{.*}}: tensor<?x2xf32>) -> tensor<2xf32>
//   CHECK-NOT:   complex
//       CHECK:   hop.scan carry(%[[RE:.*]] = %{{.*}}, %[[IM:.*]] = %{{.*}}) over(%[[X:.*]] = %{{.*}}, %{{.*}} = %{{.*}})
//  CHECK-SAME:     hop.associative = 2
//  CHECK-NEXT:     %[[SUM:.*]] = arith.addf %[[RE]], %[[X]]
//  CHECK-NEXT:     hop.yield %[[IM]], %[[SUM]]
//   CHECK-NOT:   complex
!z = tensor<complex<f32>>
func.func @carry(%start: !z, %zs: tensor<?xcomplex<f32>>) -> !z {
  %last = hop.scan carry(%c = %start) over(%z = %zs) : (!z, tensor<?xcomplex<f32>>) -> !z
      attributes {hop.associative = 1} {
    %re = hop.real %c : (!z) -> tensor<f32>
    %im = hop.imag %c : (!z) -> tensor<f32>
    %x = hop.real %z : (!z) -> tensor<f32>
    %sum = arith.addf %re, %x : tensor<f32>
    %next = hop.complex %im, %sum : (tensor<f32>, tensor<f32>) -> !z
    hop.yield %next : !z
  }
  return %last : !z
}

// -----

// A captured weight is widened outside the loop. What only moves narrow floats stays narrow.
// CHECK-LABEL: func.func @narrow
//  CHECK-NEXT:   %[[W:.*]] = arith.extf %arg0
//  CHECK-NEXT:   hop.scan
//  CHECK-NEXT:     hop.flip {{.*}} -> tensor<1x2xbf16>
//  CHECK-NEXT:     %[[H:.*]] = arith.extf
//  CHECK-NEXT:     %[[P:.*]] = hop.matmul %[[H]], %[[W]] {{.*}} -> tensor<1x2xf32>
//  CHECK-NEXT:     arith.truncf %[[P]]
!h = tensor<1x2xbf16>
func.func @narrow(%w: tensor<2x2xbf16>, %start: !h) -> !h {
  %last = hop.scan carry(%h = %start) length(3) : (!h) -> !h {
    %flipped = hop.flip %h dims [1] : (!h) -> !h
    %next = hop.matmul %flipped, %w : (!h, tensor<2x2xbf16>) -> !h
    hop.yield %next : !h
  }
  return %last : !h
}

// -----

func.func @wrong_part(%z: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{cannot hold a 'tensor<2xcomplex<f32>>' as 'tensor<2xf64>'}}
  %r = hop.real %z : (tensor<2xcomplex<f32>>) -> tensor<2xf64>
  return
}

// -----

func.func @no_change(%x: tensor<2xi8>) {
  // expected-error @+1 {{cannot hold a 'tensor<2xi8>' as 'tensor<2xi8>'}}
  %r = hop.sign_cast %x : (tensor<2xi8>) -> tensor<2xi8>
  return
}

// -----

func.func @no_order(%z: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{can only sum a 'tensor<2xcomplex<f32>>'}}
  %r = hop.reduce max %z dims [0] : (tensor<2xcomplex<f32>>) -> tensor<complex<f32>>
  return
}

// -----

func.func @no_position(%z: tensor<2xcomplex<f32>>) {
  // expected-error @+1 {{cannot order a 'tensor<2xcomplex<f32>>'}}
  %r = hop.arg_reduce max %z dims [0] : (tensor<2xcomplex<f32>>) -> tensor<i64>
  return
}

// -----

func.func @no_count() {
  // expected-error @+1 {{expects real numbers}}
  %r = hop.iota : tensor<2xcomplex<f32>>
  return
}
