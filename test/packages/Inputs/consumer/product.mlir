func.func @product(%start: tensor<f32>, %xs: tensor<?xf32>) -> tensor<f32> {
  %last = hop.scan carry(%c = %start) over(%x = %xs) : (tensor<f32>, tensor<?xf32>) -> tensor<f32> {
    %next = arith.mulf %c, %x : tensor<f32>
    hop.yield %next : tensor<f32>
  }
  return %last : tensor<f32>
}
