// RUN: hop-opt %s --split-input-file --allow-unregistered-dialect --verify-diagnostics -o /dev/null

func.func @main() {
  // expected-error @+1 {{expected 1 dynamic extent values}}
  "hop.stage"() <{operandSegmentSizes = array<i32: 0, 0, 0, 0>, shape = array<i64: -9223372036854775808>}> ({
    hop.yield
  }) : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{has a negative extent}}
  "hop.stage"() <{operandSegmentSizes = array<i32: 0, 0, 0, 0>, shape = array<i64: -2>}> ({
    hop.yield
  }) : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{has reduced dims, but no reduction}}
  "hop.stage"() <{operandSegmentSizes = array<i32: 0, 0, 0, 0>, shape = array<i64: 2>, reduced = array<i64: 0>}> ({
    hop.yield
  }) : () -> ()
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{expects increasing dims in [0, 2), but got [2]}}
  %r = hop.stage [2, 3] reduce sum dims [2] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{expects its body to end in hop.yield}}
  hop.stage [2] {
    "other.end"() : () -> ()
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{expects an argument for each input, a yielded value for each output, and an init for each reduction}}
  %r = hop.stage [2, 3] -> tensor<2x3xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{expects an argument for each input, a yielded value for each output, and an init for each reduction}}
  hop.stage [2, 3] ins(%x : tensor<2x3xf32>) {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{expects an argument for each input, a yielded value for each output, and an init for each reduction}}
  %r = hop.stage [2, 3] reduce sum dims [] ins(%x : tensor<2x3xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{has 'tensor<2x3xf32>', which does not match its shape and body}}
  %r = hop.stage [3, 2] ins(%x : tensor<2x3xf32>) -> tensor<3x2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{has 'tensor<2x3xf64>', which does not match its shape and body}}
  %r = hop.stage [2, 3] ins(%x : tensor<2x3xf32>) -> tensor<2x3xf64> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{has 'tensor<3xf32>', which does not match its shape and body}}
  %r = hop.stage [2, 3] reduce sum dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<3xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{has 'tensor<2xf32>', which does not match its shape and body}}
  %r = hop.stage [2, 3] reduce sum dims [0] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<3xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  hop.stage [2] {
    // expected-error @+1 {{expects a dim in [0, 1), but got 1}}
    %p = hop.position 1
    hop.yield
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expects parent op 'hop.stage'}}
  %p = hop.position 0
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects a positive count, or an index}}
  hop.parallel 0 {
  ^bb0(%i: index):
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects a body that takes an index, and a yielded piece and a dim for each result}}
  hop.parallel 2 {
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects a start, as an index, after uneven pieces and only then}}
  hop.parallel 2 {
  ^bb0(%i: index):
    hop.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects a body that takes an index, and a yielded piece and a dim for each result}}
  %r = hop.parallel 2 join [0, 0] -> tensor<4xf32> {
  ^bb0(%i: index):
    hop.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{cannot join 2 of 'tensor<2xf32>' along dimension 1 into 'tensor<4xf32>'}}
  %r = hop.parallel 2 join [1] -> tensor<4xf32> {
  ^bb0(%i: index):
    hop.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{cannot join 2 of 'tensor<2xf32>' along dimension 0 into 'tensor<5xf32>'}}
  %r = hop.parallel 2 join [0] -> tensor<5xf32> {
  ^bb0(%i: index):
    hop.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{cannot join 2 of 'tensor<2xf32>' along dimension 0 into 'tensor<6xf32>'}}
  %r = hop.parallel 2 join [0] -> tensor<6xf32> {
  ^bb0(%i: index):
    hop.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expects an extent for each '?' of 'memref<?xf32>', but got 0}}
  %r = hop.result 0 : memref<?xf32>
  return
}

// -----

func.func @main(%n: index) {
  // expected-error @+1 {{result #0 must be 1D memref of 8-bit signless integer}}
  %r = hop.workspace %n : memref<?xf32>
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{an identity of rank 0 and of its term's type}}
  %r = hop.stage [2, 3] reduce dense<0> : tensor<i32> dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  } combine {
  ^bb0(%a: f32, %b: f32):
    hop.yield %a : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{expects its combiner to take ('f32') twice}}
  %r = hop.stage [2, 3] reduce dense<0.0> : tensor<f32> dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  } combine {
  ^bb0(%a: f32):
    hop.yield %a : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{an epilogue only with a reduction}}
  %r = hop.stage [2, 3] ins(%x : tensor<2x3xf32>) -> tensor<2x3xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  } epilogue {
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{an init for each reduction}}
  %r = hop.stage [2, 3] reduce sum dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  } epilogue {
  ^bb0(%a: f32, %b: f32):
    hop.yield %a : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+1 {{has 'tensor<2xf32>', which does not match}}
  %r = hop.stage [2, 3] reduce sum dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  } epilogue {
  ^bb0(%a: f32):
    %b = arith.extf %a : f32 to f64
    hop.yield %b : f64
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+6 {{must be in the stage's body}}
  %r = hop.stage [2, 3] reduce sum dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    hop.yield %e : f32
  } epilogue {
  ^bb0(%a: f32):
    %p = hop.position 0
    hop.yield %a : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+5 {{must be the only mask}}
  %r = hop.stage [2, 3] reduce sum dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    %t = arith.constant true
    hop.mask %t
    hop.mask %t
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2x3xf32>, %init: tensor<2xf32>) {
  // expected-error @+4 {{expects a value for each elementwise output}}
  %r = hop.stage [2, 3] reduce sum dims [1] ins(%x : tensor<2x3xf32>) inits(%init : tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%e: f32):
    %t = arith.constant true
    hop.mask %t else %e : f32
    hop.yield %e : f32
  }
  return
}

// -----

func.func @main(%n: index, %even: tensor<2xf32>, %uneven: tensor<?xf32>) {
  // expected-error @+1 {{cannot join ? of 'tensor<2xf32>' along dimension 0 into 'tensor<4xf32>'}}
  %r = hop.parallel %n join [0] -> tensor<4xf32> {
  ^bb0(%i: index):
    hop.yield %even : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%n: index, %even: tensor<2xf32>, %uneven: tensor<?xf32>) {
  // expected-error @+1 {{expects an extent for each '?' that a join makes}}
  %r = hop.parallel %n join [0] -> tensor<?xf32> {
  ^bb0(%i: index):
    hop.yield %even : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%n: index, %even: tensor<2xf32>, %uneven: tensor<?xf32>) {
  // expected-error @+1 {{expects a start}}
  %r = hop.parallel 2 join [0] -> tensor<5xf32> {
  ^bb0(%i: index):
    hop.yield %uneven : tensor<?xf32>
  }
  return
}

// -----

func.func @main(%n: index, %even: tensor<2xf32>, %uneven: tensor<?xf32>) {
  // expected-error @+1 {{expects a start}}
  %r = hop.parallel 2 join [0] -> tensor<4xf32> {
  ^bb0(%i: index):
    hop.yield %even, %i : tensor<2xf32>, index
  }
  return
}

// -----

func.func @piece_past_the_end(%x: tensor<7xf32>, %zero: f32) -> tensor<8xf32> {
  %y = hop.stage [8] ins(%x : tensor<7xf32>) -> tensor<8xf32> {
  ^bb0(%element: f32):
    // expected-error @below {{cannot place 'tensor<7xf32>' at [2] in its stage}}
    %shifted = hop.piece %element at [2] else %zero : f32
    hop.yield %shifted : f32
  }
  return %y : tensor<8xf32>
}

// -----

func.func @piece_that_is_also_read_whole(%x: tensor<7xf32>) -> tensor<8xf32> {
  %y = hop.stage [8] ins(%x : tensor<7xf32>) -> tensor<8xf32> {
  ^bb0(%element: f32):
    // expected-error @below {{must be the only use of an argument of a stage's body}}
    %shifted = hop.piece %element at [1] else %element : f32
    hop.yield %shifted : f32
  }
  return %y : tensor<8xf32>
}

// -----

func.func @main(%a: tensor<2x5xf32>) {
  // expected-error @+1 {{expects positions and taps in place of the last 1 dims}}
  %r = hop.windows %a strides [1] dilations [1] : (tensor<2x5xf32>) -> tensor<3x4x2xf32>
  return
}

// -----

func.func @main(%a: tensor<?xf32>) {
  // expected-error @+1 {{expects an extent for each new '?'}}
  %r = hop.windows %a strides [1] dilations [1] : (tensor<?xf32>) -> tensor<?x2xf32>
  return
}

// -----

func.func @main(%a: tensor<5xf32>) {
  // expected-error @+1 {{reads position 5 of a dimension that has 5}}
  %r = hop.windows %a strides [2] dilations [1] : (tensor<5xf32>) -> tensor<3x2xf32>
  return
}
