// RUN: hop-opt %s --hop-prepare | FileCheck %s --implicit-check-not=hop.elements

// A caller may pass anything, whatever the file promises.
// CHECK: func.func @main(%arg0: tensor<1xf32>)
func.func @main(%w: tensor<1xf32> {hop.elements = dense_resource<w> : tensor<1xf32>}) -> tensor<1xf32> {
  return %w : tensor<1xf32>
}

{-# dialect_resources: {builtin: {w: "0x040000000000803F"}} #-}
