// RUN: hop-opt %s --split-input-file --verify-diagnostics -o /dev/null

func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{expects operands of one rank, 2 or more}}
  %r = hop.matmul %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<2x2x4xf32>, %b: tensor<4x2xf32>) {
  // expected-error @+1 {{expects operands of one rank, 2 or more}}
  %r = hop.matmul %a, %b : (tensor<2x2x4xf32>, tensor<4x2xf32>) -> tensor<2x2x2xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>, %b: tensor<4x5xf32>) {
  // expected-error @+1 {{expects the right operand to be 'tensor<3x5xf32>', but got 'tensor<4x5xf32>'}}
  %r = hop.matmul %a, %b : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2x3xf32>, %b: tensor<?x3x5xf32>) {
  // expected-error @+1 {{expects the right operand to be 'tensor<2x3x5xf32>'}}
  %r = hop.matmul %a, %b : (tensor<2x2x3xf32>, tensor<?x3x5xf32>) -> tensor<2x2x5xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x5xf64>) {
  // expected-error @+1 {{expects the right operand to be 'tensor<3x5xf32>'}}
  %r = hop.matmul %a, %b : (tensor<2x3xf32>, tensor<3x5xf64>) -> tensor<2x5xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x5xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<2x5xf32>'}}
  %r = hop.matmul %a, %b : (tensor<2x3xf32>, tensor<3x5xf32>) -> tensor<5x2xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2xi1>, %b: tensor<2x2xi1>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of}}
  %r = hop.matmul %a, %b : (tensor<2x2xi1>, tensor<2x2xi1>) -> tensor<2x2xi1>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects 1 dims, one for each of the input's, but got 0}}
  %r = hop.broadcast %a dims [] : (tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<4x2xf32>) {
  // expected-error @+1 {{expects increasing dims in [0, 2), but got [1, 0]}}
  %r = hop.broadcast %a dims [1, 0] : (tensor<4x2xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects increasing dims in [0, 2), but got [-1]}}
  %r = hop.broadcast %a dims [-1] : (tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects increasing dims in [0, 2), but got [2]}}
  %r = hop.broadcast %a dims [2] : (tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<1xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<1xf32>'}}
  %r = hop.broadcast %a dims [0] : (tensor<1xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects 1 extents, one for each new '?', but got 0}}
  %r = hop.broadcast %a dims [1] : (tensor<4xf32>) -> tensor<?x4xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{expects a permutation of 2 dims, but got [0, 0]}}
  %r = hop.transpose %a dims [0, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{expects a permutation of 2 dims, but got [-1, 0]}}
  %r = hop.transpose %a dims [-1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{expects a permutation of 2 dims, but got [0, 2]}}
  %r = hop.transpose %a dims [0, 2] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<3x2xf32>'}}
  %r = hop.transpose %a dims [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{expects the same number of elements}}
  %r = hop.reshape %a : (tensor<2x3xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @main(%a: tensor<?x3xf32>) {
  // expected-error @+1 {{with each '?' kept whole}}
  %r = hop.reshape %a : (tensor<?x3xf32>) -> tensor<3x?xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<6xf32>'}}
  %r = hop.reshape %a : (tensor<2x3xf32>) -> tensor<6xi32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects 1 offsets, but got 0}}
  %r = hop.slice %a offsets [] steps [1] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects 1 steps, but got 2}}
  %r = hop.slice %a offsets [0] steps [1, 1] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects 1 result dims, but got 0}}
  %r = hop.slice %a offsets [0] steps [1] : (tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<?xf32>) {
  // expected-error @+1 {{can only take the '?' in dimension 0 whole}}
  %r = hop.slice %a offsets [1] steps [1] : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @main(%a: tensor<?xf32>) {
  // expected-error @+1 {{can only take the '?' in dimension 0 whole}}
  %r = hop.slice %a offsets [0] steps [1] : (tensor<?xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects positive steps, but got 0}}
  %r = hop.slice %a offsets [0] steps [0] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{takes 2 elements from -1 in steps of 1, but dimension 0 has 4}}
  %r = hop.slice %a offsets [-1] steps [1] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{takes 2 elements from 2 in steps of 2, but dimension 0 has 4}}
  %r = hop.slice %a offsets [2] steps [2] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<2xf32>'}}
  %r = hop.slice %a offsets [0] steps [1] : (tensor<4xf32>) -> tensor<2xi32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expects at least one input}}
  %r = hop.concatenate dim 0 : () -> tensor<0xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>) {
  // expected-error @+1 {{expects a dim in [0, 1), but got -1}}
  %r = hop.concatenate %a dim -1 : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @+1 {{expects input 1 to be 'tensor<2x3xf32>'}}
  %r = hop.concatenate %a, %b dim 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{expects input 1 to be 'tensor<2x3xf32>'}}
  %r = hop.concatenate %a, %b dim 1 : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>, %b: tensor<?xf32>) {
  // expected-error @+1 {{cannot join along the '?' of 'tensor<?xf32>'}}
  %r = hop.concatenate %a, %b dim 0 : (tensor<2xf32>, tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @main(%a: tensor<4611686018427387904xf32>) {
  // expected-error @+1 {{gives an extent that overflows}}
  %r = hop.concatenate %a, %a dim 0 : (tensor<4611686018427387904xf32>, tensor<4611686018427387904xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<4xf32>'}}
  %r = hop.concatenate %a, %a dim 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>, %v: tensor<1xf32>) {
  // expected-error @+1 {{expects the value to be 'tensor<f32>'}}
  %r = hop.pad %a, %v low [1] high [1] interior [0] : (tensor<2xf32>, tensor<1xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>, %v: tensor<f32>) {
  // expected-error @+1 {{expects 1 counts that are not negative, but got [-1]}}
  %r = hop.pad %a, %v low [-1] high [1] interior [0] : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>, %v: tensor<f32>) {
  // expected-error @+1 {{expects 1 counts that are not negative, but got []}}
  %r = hop.pad %a, %v low [1] high [1] interior [] : (tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<?xf32>, %v: tensor<f32>) {
  // expected-error @+1 {{cannot pad the '?' in dimension 0}}
  %r = hop.pad %a, %v low [1] high [0] interior [0] : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  return
}

// -----

func.func @main(%a: tensor<3xf32>, %v: tensor<f32>) {
  // expected-error @+1 {{gives an extent that overflows}}
  %r = hop.pad %a, %v low [0] high [0] interior [4611686018427387904] : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>, %v: tensor<f32>) {
  // expected-error @+1 {{expects the result to be 'tensor<5xf32>'}}
  %r = hop.pad %a, %v low [1] high [1] interior [1] : (tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects increasing dims in [0, 1)}}
  %r = hop.flip %a dims [0, 0] : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<2xf32>'}}
  %r = hop.flip %a dims [0] : (tensor<2xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expects a result of rank 1}}
  %r = hop.iota : tensor<2x2xf32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expects 1 extents, one for each '?', but got 0}}
  %r = hop.iota : tensor<?xf32>
  return
}

// -----

func.func @main(%a: tensor<2xi1>) {
  // expected-error @+1 {{expects numbers for sum, but got 'tensor<2xi1>'}}
  %r = hop.reduce sum %a dims [0] : (tensor<2xi1>) -> tensor<i1>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expected string or keyword containing one of the following enum values}}
  %r = hop.reduce mean %a dims [0] : (tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects increasing dims in [0, 1)}}
  %r = hop.reduce max %a dims [1] : (tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<f32>'}}
  %r = hop.reduce max %a dims [0] : (tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects max or min, but got sum}}
  %r = hop.arg_reduce sum %a dims [0] : (tensor<2xf32>) -> tensor<i64>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects increasing dims in [0, 1)}}
  %r = hop.arg_reduce max %a dims [1] : (tensor<2xf32>) -> tensor<i64>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<i64>'}}
  %r = hop.arg_reduce min %a dims [0] : (tensor<2xf32>) -> tensor<2xi64>
  return
}

// -----

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<3xf32>'}}
  %r = hop.logsumexp %a dims [0] : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<2xi32>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of Hop's float}}
  %r = hop.logsumexp %a dims [0] : (tensor<2xi32>) -> tensor<i32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %i: index) {
  // expected-error @+1 {{expects increasing dims in [0, 1)}}
  %r = hop.dynamic_slice %a[%i] dims [1] : (tensor<4xf32>, index) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %i: index) {
  // expected-error @+1 {{expects 1 starts, one for each of dims, but got 2}}
  %r = hop.dynamic_slice %a[%i, %i] dims [0] : (tensor<4xf32>, index, index) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %i: tensor<1xi32>) {
  // expected-error @+1 {{operand #1 must be variadic of 0D tensor}}
  %r = hop.dynamic_slice %a[%i] dims [0] : (tensor<4xf32>, tensor<1xi32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<4x4xf32>, %i: index) {
  // expected-error @+1 {{expects the result to be 'tensor<2x4xf32>'}}
  %r = hop.dynamic_slice %a[%i] dims [0] : (tensor<4x4xf32>, index) -> tensor<2x2xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %i: index) {
  // expected-error @+1 {{expects 1 extents, one for each '?' among dims, but got 0}}
  %r = hop.dynamic_slice %a[%i] dims [0] : (tensor<4xf32>, index) -> tensor<?xf32>
  return
}

// -----

func.func @main(%a: tensor<4x4xf32>, %i: index, %u: tensor<4xf32>) {
  // expected-error @+1 {{expects the update to be 'tensor<4x4xf32>'}}
  %r = hop.dynamic_update_slice %a[%i], %u dims [0] : (tensor<4x4xf32>, index, tensor<4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @main(%a: tensor<4xf32>, %i: index, %u: tensor<2xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<4xf32>'}}
  %r = hop.dynamic_update_slice %a[%i], %u dims [0] : (tensor<4xf32>, index, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<f32>, %i: tensor<i32>) {
  // expected-error @+1 {{expects the input and the indices to share 0 batch dims, and the input to have one more}}
  %r = hop.gather %a[%i] : (tensor<f32>, tensor<i32>) -> tensor<f32>
  return
}

// -----

func.func @main(%a: tensor<2x4xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{expects the input and the indices to share 1 batch dims}}
  %r = hop.gather %a[%i] batch_dims 1 : (tensor<2x4xf32>, tensor<3xi32>) -> tensor<3xf32>
  return
}

// -----

func.func @main(%a: tensor<2x4xf32>, %i: tensor<2xi32>) {
  // expected-error @+1 {{expects the input and the indices to share -1 batch dims}}
  %r = hop.gather %a[%i] batch_dims -1 : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%a: tensor<2x4xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{expects the result to be 'tensor<3x4xf32>'}}
  %r = hop.gather %a[%i] : (tensor<2x4xf32>, tensor<3xi32>) -> tensor<3xf32>
  return
}

// -----

func.func @main(%a: tensor<2x4xf32>, %i: tensor<3xi32>, %u: tensor<2x4xf32>) {
  // expected-error @+1 {{expects the updates to be 'tensor<3x4xf32>'}}
  %r = hop.scatter_add %a[%i], %u : (tensor<2x4xf32>, tensor<3xi32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<2x4xf32>, %i: tensor<3xi32>, %u: tensor<3x4xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<2x4xf32>'}}
  %r = hop.scatter_add %a[%i], %u : (tensor<2x4xf32>, tensor<3xi32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return
}

// -----

func.func @main(%a: tensor<2xf32>) {
  // expected-error @+1 {{all of {input, result} have same type}}
  %r = "hop.clone"(%a) : (tensor<2xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @main(%a: tensor<2xi32>) {
  // expected-error @+1 {{operand #0 must be floating-point-like}}
  %r = hop.sigmoid %a : tensor<2xi32>
  return
}
