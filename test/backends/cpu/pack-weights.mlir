// RUN: hop-opt %s --split-input-file --hop-fuse --hop-pack-weights='vector-bytes=64 vector-registers=32' \
// RUN:   | FileCheck %s --implicit-check-not=hop.stage

// CHECK-LABEL: @packed_before_the_loop
// CHECK:       hop.stage [4, 128, 32]
// CHECK:       hop.scan
// CHECK:         hop.stage [8, 128, 4, 32] reduce sum dims [1]
!state = tensor<8x128xf32>
func.func @packed_before_the_loop(%w: tensor<128x128xf32>, %h0: !state) -> !state {
  %last = hop.scan carry(%h = %h0) length(100) : (!state) -> !state {
    %next = hop.matmul %h, %w : (!state, tensor<128x128xf32>) -> !state
    hop.yield %next : !state
  }
  return %last : !state
}

// -----

// CHECK-LABEL: @used_once
// CHECK:       hop.stage [8, 128, 128] reduce sum
!state = tensor<8x128xf32>
func.func @used_once(%w: tensor<128x128xf32>, %h: !state) -> !state {
  %next = hop.matmul %h, %w : (!state, tensor<128x128xf32>) -> !state
  return %next : !state
}

// -----

// Thirteen vectors do not divide into tiles.
// CHECK-LABEL: @last_columns_apart
// CHECK:       hop.stage [2, 208, 32]
// CHECK:       hop.stage [3, 208, 48]
// CHECK:       hop.scan
// CHECK:         hop.stage [8, 208, 3, 48] reduce sum dims [1]
// CHECK:         hop.stage [8, 208, 2, 32] reduce sum dims [1]
// CHECK:         hop.concatenate
!state = tensor<8x208xf32>
func.func @last_columns_apart(%w: tensor<208x208xf32>, %h0: !state) -> !state {
  %last = hop.scan carry(%h = %h0) length(100) : (!state) -> !state {
    %next = hop.matmul %h, %w : (!state, tensor<208x208xf32>) -> !state
    hop.yield %next : !state
  }
  return %last : !state
}

// -----

// A weight's gradient over many rows gets panels of both factors.
// CHECK-LABEL: @transposed_left_factor
// CHECK-DAG:   hop.stage [2, 512, 32] ins
// CHECK-DAG:   hop.stage [8, 512, 32] ins
// CHECK:       hop.stage [2, 32, 512, 8, 32] reduce sum dims [2]
func.func @transposed_left_factor(%x: tensor<512x64xf32>, %dy: tensor<512x256xf32>) -> tensor<64x256xf32> {
  %xt = hop.transpose %x dims [1, 0] : (tensor<512x64xf32>) -> tensor<64x512xf32>
  %dw = hop.matmul %xt, %dy : (tensor<64x512xf32>, tensor<512x256xf32>) -> tensor<64x256xf32>
  return %dw : tensor<64x256xf32>
}

// -----

// CHECK-LABEL: @few_terms_stay_in_cache
// CHECK:       hop.stage [8, 100, 32] ins
// CHECK:       hop.stage [64, 100, 8, 32] reduce sum dims [1]
func.func @few_terms_stay_in_cache(%x: tensor<100x64xf32>, %dy: tensor<100x256xf32>) -> tensor<64x256xf32> {
  %xt = hop.transpose %x dims [1, 0] : (tensor<100x64xf32>) -> tensor<64x100xf32>
  %dw = hop.matmul %xt, %dy : (tensor<64x100xf32>, tensor<100x256xf32>) -> tensor<64x256xf32>
  return %dw : tensor<64x256xf32>
}

// -----

// A large product that is made once splits off its last columns too.
// CHECK-LABEL: @prime_columns
// CHECK:       hop.stage [20, 16, 48] ins
// CHECK:       hop.stage [64, 16, 20, 48] reduce sum dims [1]
// CHECK:       hop.stage [64, 16, 37] reduce sum dims [1]
// CHECK:       hop.concatenate
func.func @prime_columns(%x: tensor<64x16xf32>, %w: tensor<16x997xf32>) -> tensor<64x997xf32> {
  %y = hop.matmul %x, %w : (tensor<64x16xf32>, tensor<16x997xf32>) -> tensor<64x997xf32>
  return %y : tensor<64x997xf32>
}

// -----

// CHECK-LABEL: @kernel_of_a_convolution
// CHECK:       hop.stage [3, 8, 4] ins
// CHECK:       hop.stage [1, 3, 8, 4, 1024] reduce sum
func.func @kernel_of_a_convolution(%x: tensor<1x4x1026xf32>, %k: tensor<8x4x3xf32>) -> tensor<1x8x1024xf32> {
  %y = hop.convolution %x, %k strides [1] dilations [1]
      : (tensor<1x4x1026xf32>, tensor<8x4x3xf32>) -> tensor<1x8x1024xf32>
  return %y : tensor<1x8x1024xf32>
}
