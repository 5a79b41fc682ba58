// RUN: hop-opt %s --split-input-file --verify-diagnostics -o /dev/null

func.func @main(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{expects square matrices of a static size}}
  %r = hop.cholesky %a : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @main(%a: tensor<?x?xf32>) {
  // expected-error @+1 {{expects square matrices of a static size}}
  %r = hop.cholesky %a : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @main(%a: tensor<3xf32>) {
  // expected-error @+1 {{expects square matrices of a static size}}
  %r = hop.lu %a : (tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<3x2xf32>'}}
  %r = hop.lu %a : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2xf32>, %b: tensor<3x1xf32>) {
  // expected-error @+1 {{expects a right-hand side with the batch, rows and element type}}
  %r = hop.solve_triangular lower %a, %b : (tensor<2x2xf32>, tensor<3x1xf32>) -> tensor<3x1xf32>
  return
}

// -----

func.func @main(%a: tensor<2x2xf32>, %b: tensor<2x1xf32>) {
  // expected-error @+1 {{expects the result to be 'tensor<2x1xf32>'}}
  %r = hop.solve_triangular lower %a, %b : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x5xf32>, %b: tensor<3x2x2xf32>) {
  // expected-error @+1 {{expects as many strides as dilations}}
  %r = hop.convolution %a, %b strides [1] dilations [] : (tensor<1x2x5xf32>, tensor<3x2x2xf32>) -> tensor<1x3x4xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x5xf32>, %b: tensor<3x2x2xf32>) {
  // expected-error @+1 {{expects strides and dilations from 1 to}}
  %r = hop.convolution %a, %b strides [0] dilations [1] : (tensor<1x2x5xf32>, tensor<3x2x2xf32>) -> tensor<1x3x4xf32>
  return
}

// -----

func.func @main(%a: tensor<2x5xf32>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{expects operands and a result of one rank, 3 or more}}
  %r = hop.convolution %a, %b strides [1] dilations [1] : (tensor<2x5xf32>, tensor<2x2xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x5xf32>, %b: tensor<3x1x2xf32>) {
  // expected-error @+1 {{expects the kernel to be 'tensor<3x2x2xf32>'}}
  %r = hop.convolution %a, %b strides [1] dilations [1] : (tensor<1x2x5xf32>, tensor<3x1x2xf32>) -> tensor<1x3x4xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x?xf32>, %b: tensor<3x2x?xf32>) {
  // expected-error @+1 {{expects static taps or static positions}}
  %r = hop.convolution %a, %b strides [1] dilations [1] : (tensor<1x2x?xf32>, tensor<3x2x?xf32>) -> tensor<1x3x?xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x?xf32>, %b: tensor<3x2x2xf32>) {
  // expected-error @+1 {{expects an extent for each '?' among the positions}}
  %r = hop.convolution %a, %b strides [1] dilations [1] : (tensor<1x2x?xf32>, tensor<3x2x2xf32>) -> tensor<1x3x?xf32>
  return
}

// -----

func.func @main(%a: tensor<1x2x5xf32>, %b: tensor<3x2x2xf32>) {
  // expected-error @+1 {{reads position 5 of a dimension that has 5}}
  %r = hop.convolution %a, %b strides [1] dilations [1] : (tensor<1x2x5xf32>, tensor<3x2x2xf32>) -> tensor<1x3x5xf32>
  return
}
