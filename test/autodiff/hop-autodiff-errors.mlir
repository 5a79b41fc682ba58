// RUN: hop-opt %s --split-input-file --hop-autodiff --verify-diagnostics -o /dev/null

func.func private @opaque(tensor<f32>) -> tensor<f32>

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = hop.scan carry(%c = %x) length(3) : (tensor<f32>) -> tensor<f32> {
    // expected-error @+1 {{'func.call' op has no derivative rule, but a gradient must pass through it}}
    %next = func.call @opaque(%c) : (tensor<f32>) -> tensor<f32>
    hop.yield %next : tensor<f32>
  }
  return %r : tensor<f32>
}

// -----

// An op that no gradient reaches needs no rule.
func.func private @opaque(tensor<f32>) -> tensor<f32>

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = func.call @opaque(%x) : (tensor<f32>) -> tensor<f32>
  %fixed = hop.stop_gradient %y : tensor<f32>
  %r = arith.mulf %fixed, %x : tensor<f32>
  return %r : tensor<f32>
}

// -----

// expected-note @+1 {{the captured value}}
func.func @main(%x: tensor<f32>, %w: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{captures a value that needs a gradient}}
  %y = hop.custom_vjp %x : (tensor<f32>) -> tensor<f32> {
  ^bb0(%in: tensor<f32>):
    %out = arith.mulf %in, %w : tensor<f32>
    hop.yield %out : tensor<f32>
  } backward {
  ^bb0(%dy: tensor<f32>):
    hop.yield %dy : tensor<f32>
  }
  return %y : tensor<f32>
}

// -----

// expected-error @+1 {{cannot differentiate a function that has no float argument}}
func.func @main(%n: tensor<i32>) -> tensor<i32> {
  return %n : tensor<i32>
}

// -----

// expected-error @+1 {{cannot differentiate a function whose body is not one block}}
func.func private @main(tensor<f32>) -> tensor<f32>

// -----

func.func @main(%x: tensor<f32>, %n: index, %go: tensor<i1>) -> tensor<f32> {
  // expected-error @+1 {{must carry only tensors to be differentiated}}
  %r:2 = hop.while_loop carry(%i = %n, %v = %x) : (index, tensor<f32>) -> (index, tensor<f32>) {
    hop.yield %go : tensor<i1>
  } do {
    hop.yield %i, %v : index, tensor<f32>
  }
  return %r#1 : tensor<f32>
}
