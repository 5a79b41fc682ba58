// RUN: hop-opt %s --split-input-file --allow-unregistered-dialect --verify-diagnostics -o /dev/null

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expected 1 operand types, one for each carry and input, but got 0}}
  hop.scan carry(%c = %x) length(1) : () -> () {
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<f32>) {
  // expected-error @+1 {{expected a tensor of rank 1 or more to scan over, but got 'tensor<f32>'}}
  hop.scan over(%s = %x) : (tensor<f32>) -> () {
    hop.yield
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expected 'auto' or at least 1 step between checkpoints, but got 0}}
  hop.scan length(4) checkpoint(0) : () -> () {
    hop.yield
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{attribute 'static_length' failed to satisfy constraint}}
  hop.scan length(-1) : () -> () {
    hop.yield
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expected SSA operand}}
  hop.scan length() : () -> () {
    hop.yield
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{needs an input to scan over, or a length}}
  hop.scan : () -> () {
    hop.yield
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{region #0 ('region') failed to verify constraint: region with 1 blocks}}
  hop.scan length(1) : () -> () {
  }
  return
}

// -----

func.func @main(%n: index) {
  // expected-error @+1 {{has two lengths}}
  "hop.scan"(%n) <{operandSegmentSizes = array<i32: 0, 0, 1>, static_length = 2}> ({
  ^bb0():
    hop.yield
  }) : (index) -> ()
  return
}

// -----

func.func @main(%x: tensor<f32>) {
  // expected-error @+1 {{expects input 0 to have rank 1 or more}}
  "hop.scan"(%x) <{operandSegmentSizes = array<i32: 0, 1, 0>}> ({
  ^bb0(%s: tensor<f32>):
    hop.yield
  }) : (tensor<f32>) -> ()
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects the slice of input 0 to be 'tensor<f32>', but got 'tensor<2xf32>'}}
  "hop.scan"(%x) <{operandSegmentSizes = array<i32: 0, 1, 0>}> ({
  ^bb0(%s: tensor<2xf32>):
    hop.yield
  }) : (tensor<2xf32>) -> ()
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects a body with 1 arguments, but got 0}}
  "hop.scan"(%x) <{operandSegmentSizes = array<i32: 0, 1, 0>}> ({
  ^bb0():
    hop.yield
  }) : (tensor<2xf32>) -> ()
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{carry 0 enters as 'tensor<2xf32>', but the body takes 'tensor<3xf32>'}}
  %r = "hop.scan"(%x) <{operandSegmentSizes = array<i32: 1, 0, 0>, static_length = 2}> ({
  ^bb0(%c: tensor<3xf32>):
    hop.yield %x : tensor<2xf32>
  }) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<?xf32>) {
  // expected-error @+1 {{expects input 1 to have 2 steps like input 0, but got 'tensor<?xf32>'}}
  hop.scan over(%a = %x, %b = %y) : (tensor<2xf32>, tensor<?xf32>) -> () {
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{has length 3, but its inputs have 2 steps}}
  hop.scan over(%a = %x) length(3) : (tensor<2xf32>) -> () {
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{has 1 carries, but only 0 results}}
  hop.scan carry(%c = %x) length(3) : (tensor<2xf32>) -> () {
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects its body to yield 1 values (the carries, then the outputs), but got 0}}
  %r = hop.scan carry(%c = %x) length(3) : (tensor<2xf32>) -> tensor<2xf32> {
    hop.yield
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<2xf64>) {
  // expected-error @+1 {{carry 0 enters as 'tensor<2xf32>', but the body yields 'tensor<2xf64>'}}
  %r = hop.scan carry(%c = %x) length(3) : (tensor<2xf32>) -> tensor<2xf32> {
    hop.yield %y : tensor<2xf64>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{carry 0 enters as 'tensor<2xf32>', but the loop returns 'tensor<?xf32>'}}
  %r = hop.scan carry(%c = %x) length(3) : (tensor<2xf32>) -> tensor<?xf32> {
    hop.yield %c : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: f32) {
  // expected-error @+1 {{expects output 0 to be a tensor, but got 'f32'}}
  %r = hop.scan length(3) : () -> tensor<3xf32> {
    hop.yield %x : f32
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects output 0 to stack to 'tensor<3x2xf32>', but got 'tensor<2x3xf32>'}}
  %r = hop.scan length(3) : () -> tensor<2x3xf32> {
    hop.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expects each region to end in hop.yield}}
  hop.scan length(1) : () -> () {
    "other.end"() : () -> ()
  }
  return
}

// -----

func.func @main(%p: tensor<1xi1>) {
  // expected-error @+1 {{operand #0 must be tensor<i1>}}
  hop.cond %p : tensor<1xi1> {
    hop.yield
  } else {
    hop.yield
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  hop.cond %p {
    hop.yield
  // expected-error @+1 {{expected 'else'}}
  } otherwise {
    hop.yield
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  // expected-error @+1 {{region #0 should have no arguments}}
  hop.cond %p {
  ^bb0(%a: tensor<f32>):
    hop.yield
  } else {
    hop.yield
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  // expected-error @+1 {{expects each region to end in hop.yield}}
  hop.cond %p {
    hop.yield
  } else {
    "other.end"() : () -> ()
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  // expected-error @+1 {{has 1 results, but its first branch yields 0 values}}
  %r = hop.cond %p -> tensor<i1> {
    hop.yield
  } else {
    hop.yield %p : tensor<i1>
  }
  return
}

// -----

func.func @main(%p: tensor<i1>, %x: tensor<f32>) {
  // expected-error @+1 {{result 0 is 'tensor<i1>', but the second branch yields 'tensor<f32>'}}
  %r = hop.cond %p -> tensor<i1> {
    hop.yield %p : tensor<i1>
  } else {
    hop.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  hop.while_loop : () -> () {
    hop.yield %p : tensor<i1>
  // expected-error @+1 {{expected 'do'}}
  } {
    hop.yield
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  // expected-error @+1 {{attribute 'max_trips' failed to satisfy constraint}}
  hop.while_loop max_trips(-1) : () -> () {
    hop.yield %p : tensor<i1>
  } do {
    hop.yield
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  // expected-error @+1 {{expects each region to end in hop.yield}}
  hop.while_loop carry() : () -> () {
    hop.yield %p : tensor<i1>
  } do {
    "other.end"() : () -> ()
  }
  return
}

// -----

func.func @main(%p: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{has 1 carries, but the condition takes 0 values}}
  %r = "hop.while_loop"(%x) ({
  ^bb0():
    hop.yield %p : tensor<i1>
  }, {
  ^bb0(%b: tensor<2xf32>):
    hop.yield %x : tensor<2xf32>
  }) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%p: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{carry 0 enters as 'tensor<2xf32>', but the body takes 'tensor<3xf32>'}}
  %r = "hop.while_loop"(%x) ({
  ^bb0(%a: tensor<2xf32>):
    hop.yield %p : tensor<i1>
  }, {
  ^bb0(%b: tensor<3xf32>):
    hop.yield %x : tensor<2xf32>
  }) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @main(%p: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{carry 0 enters as 'tensor<2xf32>', but the body yields 'tensor<i1>'}}
  %r = hop.while_loop carry(%c = %x) : (tensor<2xf32>) -> tensor<2xf32> {
    hop.yield %p : tensor<i1>
  } do {
    hop.yield %p : tensor<i1>
  }
  return
}

// -----

func.func @main(%p: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{has 1 carries, but the loop returns 0 values}}
  hop.while_loop carry(%c = %x) : (tensor<2xf32>) -> () {
    hop.yield %p : tensor<i1>
  } do {
    hop.yield %c : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>) {
  // expected-error @+1 {{expects its condition to yield one tensor<i1>, but got ('tensor<2xf32>')}}
  %r = hop.while_loop carry(%c = %x) : (tensor<2xf32>) -> tensor<2xf32> {
    hop.yield %c : tensor<2xf32>
  } do {
    hop.yield %c : tensor<2xf32>
  }
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expects its condition to yield one tensor<i1>, but got ()}}
  hop.while_loop carry() : () -> () {
    hop.yield
  } do {
    hop.yield
  }
  return
}

// -----

func.func @main(%p: tensor<i1>, %view: memref<4x4x4xf64, strided<[0, 0, 0]>>, %dense: memref<4x4x4xf64>) {
  // expected-error @+1 {{carry 0 has two layouts: it enters with strides (0, 0, 0), but the body yields strides (16, 4, 1)}}
  %r = hop.while_loop carry(%c = %view) : (memref<4x4x4xf64, strided<[0, 0, 0]>>) -> memref<4x4x4xf64, strided<[0, 0, 0]>> {
    hop.yield %p : tensor<i1>
  } do {
    hop.yield %dense : memref<4x4x4xf64>
  }
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  // expected-error @+1 {{is marked counted, so its first carry must count up by 1 from 0}}
  hop.while_loop counted : () -> () {
    hop.yield %p : tensor<i1>
  } do {
    hop.yield
  }
  return
}

// -----

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{is marked counted, so its first carry must count up by 1 from 0}}
  %r = hop.while_loop counted carry(%i = %c1) : (index) -> index {
    %go = arith.cmpi slt, %i, %n : index
    hop.yield %go : i1
  } do {
    %next = arith.addi %i, %c1 : index
    hop.yield %next : index
  }
  return
}

// -----

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{is marked counted, so its first carry must count up by 1 from 0}}
  %r = hop.while_loop counted carry(%i = %c0) : (index) -> index {
    %go = arith.cmpi sle, %i, %n : index
    hop.yield %go : i1
  } do {
    %next = arith.addi %i, %c1 : index
    hop.yield %next : index
  }
  return
}

// -----

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{is marked counted, so its first carry must count up by 1 from 0}}
  %r = hop.while_loop counted carry(%i = %c0) : (index) -> index {
    %go = arith.cmpi slt, %i, %i : index
    hop.yield %go : i1
  } do {
    %next = arith.addi %i, %c1 : index
    hop.yield %next : index
  }
  return
}

// -----

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{is marked counted, so its first carry must count up by 1 from 0}}
  %r = hop.while_loop counted carry(%i = %c0) : (index) -> index {
    %go = arith.cmpi slt, %i, %n : index
    hop.yield %go : i1
  } do {
    %next = arith.addi %i, %n : index
    hop.yield %next : index
  }
  return
}

// -----

func.func @main(%n: tensor<i64>) {
  %c0 = arith.constant dense<0> : tensor<i64>
  %c1 = arith.constant dense<1> : tensor<i64>
  // expected-error @+1 {{is marked counted, so its first carry must count up by 1 from 0}}
  %r = hop.while_loop counted carry(%i = %c0) : (tensor<i64>) -> tensor<i64> {
    %go = arith.cmpi slt, %i, %n : tensor<i64>
    hop.yield %go : tensor<i1>
  } do {
    %next = arith.addi %i, %c1 : tensor<i64>
    hop.yield %next : tensor<i64>
  }
  return
}

// -----

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{is marked counted, so it cannot have max_trips}}
  %r = hop.while_loop counted carry(%i = %c0) max_trips(3) : (index) -> index {
    %go = arith.cmpi slt, %i, %n : index
    hop.yield %go : i1
  } do {
    %next = arith.addi %i, %c1 : index
    hop.yield %next : index
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %n: index) {
  // expected-error @+1 {{expects each region to end in hop.yield}}
  %r = hop.custom_vjp %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%in: tensor<2xf32>):
    hop.yield %in : tensor<2xf32>
  } backward {
  ^bb0(%dy: tensor<2xf32>):
    "other.end"() : () -> ()
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %n: index) {
  // expected-error @+1 {{expects its first region to take ('tensor<2xf32>'), but got ('tensor<2xf32>', 'tensor<2xf32>')}}
  %r = hop.custom_vjp %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%in: tensor<2xf32>, %more: tensor<2xf32>):
    hop.yield %in : tensor<2xf32>
  } backward {
  ^bb0(%dy: tensor<2xf32>):
    hop.yield %dy : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %n: index) {
  // expected-error @+1 {{expects its first region to begin by yielding ('tensor<2xf32>'), but got ('tensor<3xf32>')}}
  %r = hop.custom_vjp %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%in: tensor<2xf32>):
    hop.yield %y : tensor<3xf32>
  } backward {
  ^bb0(%dy: tensor<2xf32>):
    hop.yield %dy : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %n: index) {
  // expected-error @+1 {{expects its residuals to be tensors, but got ('index')}}
  %r = hop.custom_vjp %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%in: tensor<2xf32>):
    hop.yield %in, %n : tensor<2xf32>, index
  } backward {
  ^bb0(%dy: tensor<2xf32>):
    hop.yield %dy : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %n: index) {
  // expected-error @+1 {{expects its backward region to take ('tensor<3xf32>', 'tensor<2xf32>'), but got ('tensor<2xf32>')}}
  %r = hop.custom_vjp %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%in: tensor<2xf32>):
    hop.yield %in, %y : tensor<2xf32>, tensor<3xf32>
  } backward {
  ^bb0(%dy: tensor<2xf32>):
    hop.yield %dy : tensor<2xf32>
  }
  return
}

// -----

func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %n: index) {
  // expected-error @+1 {{expects its backward region to yield ('tensor<2xf32>'), but got ('tensor<3xf32>')}}
  %r = hop.custom_vjp %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%in: tensor<2xf32>):
    hop.yield %in : tensor<2xf32>
  } backward {
  ^bb0(%dy: tensor<2xf32>):
    hop.yield %y : tensor<3xf32>
  }
  return
}

// -----

func.func @main(%t: tensor<i32>) {
  // expected-error @+1 {{operand #0 must be 0D tensor of 64-bit signless integer}}
  %r = hop.check_tape %t : tensor<i32>
  return
}
