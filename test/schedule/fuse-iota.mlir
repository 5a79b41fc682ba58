// RUN: hop-opt %s --hop-fuse | FileCheck %s

// A stage counts a long iota for itself, along the dimension that shows it.
// CHECK-LABEL: @long
// CHECK-NOT: hop.iota
// CHECK: hop.stage [3, 2048] ins(%arg0 :
// CHECK: %[[POSITION:.*]] = hop.position 1
// CHECK: hop.threefry %{{.*}}, %[[POSITION]]
// CHECK-NOT: hop.stage
func.func @long(%keys: tensor<3x2048xi64>) -> tensor<3x2048xi64> {
  %iota = hop.iota : tensor<2048xi64>
  %counters = hop.broadcast %iota dims [1] : (tensor<2048xi64>) -> tensor<3x2048xi64>
  %bits = hop.threefry %keys, %counters : tensor<3x2048xi64>
  return %bits : tensor<3x2048xi64>
}

// A short one is stored.
// CHECK-LABEL: @short
// CHECK: %[[IOTA:.*]] = hop.stage [8]
// CHECK: hop.stage [8] ins(%arg0, %[[IOTA]] :
func.func @short(%keys: tensor<8xi64>) -> tensor<8xi64> {
  %iota = hop.iota : tensor<8xi64>
  %bits = hop.threefry %keys, %iota : tensor<8xi64>
  return %bits : tensor<8xi64>
}
