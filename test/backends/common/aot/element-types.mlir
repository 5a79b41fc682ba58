// Narrow, unsigned and complex data goes through a library, which needs no run time to convert
// it, even on a CPU without an instruction for f16.

// REQUIRES: x86-64
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: hopc build %s --cpu x86-64 -o typed
// RUN: llvm-nm --undefined-only libtyped.a > needs && not grep -E "__(trunc|extend)" needs
// RUN: hopc build %s --cpu x86-64 --emit llvm | FileCheck %s --implicit-check-not=bfloat --implicit-check-not=" half"
// CHECK: load {{.*}}i16
// RUN: %cc %S/Inputs/element_types.c libtyped.a -lm -o typed && ./typed

func.func @main(%half: tensor<3xf16>, %brain: tensor<3xbf16>, %byte: tensor<3xui8>, %z: tensor<2xcomplex<f32>>)
    -> (tensor<3xf16>, tensor<bf16>, tensor<ui8>, tensor<2xcomplex<f32>>) {
  %twice = arith.addf %half, %half : tensor<3xf16>
  %zeros = arith.constant dense<0.0> : tensor<3xbf16>
  %counts = arith.cmpf ogt, %brain, %zeros : tensor<3xbf16>
  %terms = arith.select %counts, %brain, %zeros : tensor<3xi1>, tensor<3xbf16>
  %total = hop.reduce sum %terms dims [0] : (tensor<3xbf16>) -> tensor<bf16>
  %largest = hop.reduce max %byte dims [0] : (tensor<3xui8>) -> tensor<ui8>
  %flipped = hop.flip %z dims [0] : (tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  return %twice, %total, %largest, %flipped : tensor<3xf16>, tensor<bf16>, tensor<ui8>, tensor<2xcomplex<f32>>
}
