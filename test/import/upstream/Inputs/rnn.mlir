// test/programs/tanh_rnn.mlir, as a front end for linalg writes it.
#each = affine_map<(i, j) -> (i, j)>

func.func @main(%w: tensor<8x8xf32>, %h0: tensor<4x8xf32>, %xs: tensor<?x4x8xf32>) -> tensor<?x4x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %xs, %c0 : tensor<?x4x8xf32>
  %stack = tensor.empty(%n) : tensor<?x4x8xf32>
  %r:2 = scf.for %t = %c0 to %n step %c1 iter_args(%h = %h0, %ys = %stack) -> (tensor<4x8xf32>, tensor<?x4x8xf32>) {
    %x = tensor.extract_slice %xs[%t, 0, 0] [1, 4, 8] [1, 1, 1] : tensor<?x4x8xf32> to tensor<4x8xf32>
    %empty = tensor.empty() : tensor<4x8xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x8xf32>) -> tensor<4x8xf32>
    %product = linalg.matmul ins(%h, %w : tensor<4x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<4x8xf32>) -> tensor<4x8xf32>
    %next = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel", "parallel"]}
        ins(%product, %x : tensor<4x8xf32>, tensor<4x8xf32>) outs(%empty : tensor<4x8xf32>) {
    ^bb0(%p: f32, %input: f32, %unused: f32):
      %sum = arith.addf %p, %input : f32
      %activation = math.tanh %sum : f32
      linalg.yield %activation : f32
    } -> tensor<4x8xf32>
    %written = tensor.insert_slice %next into %ys[%t, 0, 0] [1, 4, 8] [1, 1, 1] : tensor<4x8xf32> into tensor<?x4x8xf32>
    scf.yield %next, %written : tensor<4x8xf32>, tensor<?x4x8xf32>
  }
  return %r#1 : tensor<?x4x8xf32>
}
