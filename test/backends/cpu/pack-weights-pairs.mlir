// DEFINE: %{pack} = hop-opt %s --split-input-file --hop-fuse --hop-pack-weights
// RUN: %{pack}='vector-bytes=64 vector-registers=32 pairs-bf16' | FileCheck %s
// RUN: %{pack}='vector-bytes=64 vector-registers=32' | FileCheck %s --check-prefix=PLAIN

// PLAIN-NOT:   x2xbf16

// CHECK-LABEL: @pairs_stay_together
// CHECK:       hop.stage [4, 20, 32, 2] ins
// CHECK:       hop.stage [64, 20, 2, 4, 32] reduce sum dims [1, 2]
func.func @pairs_stay_together(%x: tensor<64x40xbf16>, %w: tensor<40x128xbf16>) -> tensor<64x128xbf16> {
  %y = hop.matmul %x, %w : (tensor<64x40xbf16>, tensor<40x128xbf16>) -> tensor<64x128xbf16>
  return %y : tensor<64x128xbf16>
}

// -----

// CHECK-LABEL: @odd_terms
// CHECK:       hop.stage [64, 41, 128] reduce sum dims [1]
func.func @odd_terms(%x: tensor<64x41xbf16>, %w: tensor<41x128xbf16>) -> tensor<64x128xbf16> {
  %y = hop.matmul %x, %w : (tensor<64x41xbf16>, tensor<41x128xbf16>) -> tensor<64x128xbf16>
  return %y : tensor<64x128xbf16>
}

// -----

// CHECK-LABEL: @one_factor_is_wide
// CHECK:       hop.stage [64, 40, 128] reduce sum dims [1]
func.func @one_factor_is_wide(%x: tensor<64x40xf32>, %w: tensor<40x128xbf16>) -> tensor<64x128xf32> {
  %wide = arith.extf %w : tensor<40x128xbf16> to tensor<40x128xf32>
  %y = hop.matmul %x, %wide : (tensor<64x40xf32>, tensor<40x128xf32>) -> tensor<64x128xf32>
  return %y : tensor<64x128xf32>
}
