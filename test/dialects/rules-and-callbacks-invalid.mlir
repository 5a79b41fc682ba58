// RUN: hop-opt %s --split-input-file --verify-diagnostics -o /dev/null

func.func @main(%x: tensor<f32>, %n: tensor<i32>) {
  // expected-error @+1 {{expects its first region to take}}
  %y = hop.custom_jvp %x : (tensor<f32>) -> tensor<f32> {
  ^bb0(%in: tensor<f64>):
    hop.yield %x : tensor<f32>
  } tangent {
  ^bb0(%in: tensor<f32>, %out: tensor<f32>, %dx: tensor<f32>):
    hop.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @main(%x: tensor<f32>, %n: tensor<i32>) {
  // expected-error @+1 {{expects its first region to yield}}
  %y = hop.custom_jvp %x : (tensor<f32>) -> tensor<f32> {
  ^bb0(%in: tensor<f32>):
    hop.yield %n : tensor<i32>
  } tangent {
  ^bb0(%in: tensor<f32>, %out: tensor<f32>, %dx: tensor<f32>):
    hop.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @main(%x: tensor<f32>, %n: tensor<i32>) {
  // expected-error @+1 {{expects its tangent region to take}}
  %y = hop.custom_jvp %x : (tensor<f32>) -> tensor<f32> {
  ^bb0(%in: tensor<f32>):
    hop.yield %x : tensor<f32>
  } tangent {
  ^bb0(%in: tensor<f32>):
    hop.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @main(%x: tensor<f32>, %n: tensor<i32>) {
  // expected-error @+1 {{expects its tangent region to yield}}
  %y = hop.custom_jvp %x : (tensor<f32>) -> tensor<f32> {
  ^bb0(%in: tensor<f32>):
    hop.yield %x : tensor<f32>
  } tangent {
  ^bb0(%in: tensor<f32>, %out: tensor<f32>, %dx: tensor<f32>):
    hop.yield %n : tensor<i32>
  }
  return
}

// -----

func.func @main(%handle: tensor<i32>) {
  // expected-error @+1 {{expects a handle of one i64}}
  hop.callback %handle() : tensor<i32>, () -> ()
  return
}

// -----

func.func @main(%handle: tensor<i64>) {
  // expected-error @+1 {{expects results of static shapes}}
  %y = hop.callback %handle() : tensor<i64>, () -> tensor<?xf32>
  return
}
