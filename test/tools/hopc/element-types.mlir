// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %npy write half.npy '>f2' 2, 0.5 -3
// RUN: %npy write brain.npy '<V2' 2, 16256 49152
// RUN: %npy write byte.npy '|u1' 2, 7 250
// RUN: %npy write pairs.npy '>c8' 2, 1 2 -3 -0.5

// RUN: hopc run %s half.npy brain.npy byte.npy pairs.npy 0.1 | FileCheck %s --match-full-lines
// CHECK:      result0: tensor<2xf16> [1, -6]
// CHECK-NEXT: result1: tensor<2xbf16> [1, -2]
// CHECK-NEXT: result2: tensor<ui8> 250
// CHECK-NEXT: result3: tensor<complex<f32>> -2+1.5j
// CHECK-NEXT: result4: tensor<f16> 0.099975586

// RUN: hopc run %s half.npy brain.npy byte.npy pairs.npy 2 -o out
// RUN: cd out && %npy show result0.npy result1.npy result2.npy result3.npy | FileCheck %s --check-prefix=FILES
// FILES: result0.npy {'descr': '<f2', {{.*}} (1.0, -6.0)
// FILES: result1.npy {'descr': '<V2', {{.*}} (16256, 49152)
// FILES: result2.npy {'descr': '|u1', {{.*}} (250,)
// FILES: result3.npy {'descr': '<c8', {{.*}} (-2.0, 1.5)
// RUN: cd %t

// RUN: not hopc run %s half.npy brain.npy byte.npy pairs.npy 1e6 2>&1 | FileCheck %s --check-prefix=LARGE
// LARGE: expected tensor<f16>, but got 1e6

// RUN: hopc build %s -o typed && FileCheck %s --check-prefix=HEADER < typed.h
// HEADER: arguments[0] _Float16[2]
// HEADER: arguments[1] __bf16[2]
// HEADER: arguments[2] uint8_t[2]
// HEADER: arguments[3] float _Complex[extents[0]]

func.func @main(%half: tensor<2xf16>, %brain: tensor<2xbf16>, %byte: tensor<2xui8>,
                %pairs: tensor<?xcomplex<f32>>, %number: tensor<f16>)
    -> (tensor<2xf16>, tensor<2xbf16>, tensor<ui8>, tensor<complex<f32>>, tensor<f16>) {
  %twice = arith.addf %half, %half : tensor<2xf16>
  %largest = hop.reduce max %byte dims [0] : (tensor<2xui8>) -> tensor<ui8>
  %total = hop.reduce sum %pairs dims [0] : (tensor<?xcomplex<f32>>) -> tensor<complex<f32>>
  return %twice, %brain, %largest, %total, %number
      : tensor<2xf16>, tensor<2xbf16>, tensor<ui8>, tensor<complex<f32>>, tensor<f16>
}
