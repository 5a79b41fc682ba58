// Whatever the names are, the header is valid C and C++.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: hopc build %s --entry odd -o in
// RUN: hopc build %s --entry nothing -o nothing
// RUN: hopc build %s --state state=next --grad 0 -o named
// RUN: %cc -std=c99 -trigraphs %S/Inputs/names.c libnamed.a -lm -o names && ./names
// RUN: %cxx -x c++ -Wall -Wextra -Werror -I. -fsyntax-only %S/Inputs/names.c

// RUN: FileCheck %s < named.h
// CHECK:      arguments[0]   float  "gain"
// CHECK-NEXT: arguments[1]   float[2]  "state"
// CHECK-NEXT: arguments[2]   bool[extents[0]]{{$}}
// CHECK-NEXT: results[0]     float[2]  "next"  may be arguments[1]
// CHECK-NEXT: results[1]     float[2]  "state"
// CHECK-NEXT: results[2]     float  "grad_gain"
func.func @main(%gain: tensor<f32>, %state: tensor<2xf32>, %arg2: tensor<?xi1>) -> (tensor<2xf32>, tensor<2xf32>) {
  %gains = hop.broadcast %gain dims [] : (tensor<f32>) -> tensor<2xf32>
  %next = arith.mulf %gains, %state : tensor<2xf32>
  return %next, // Not %this.
      %state : tensor<2xf32>, tensor<2xf32>
}

// RUN: FileCheck %s --check-prefix=ODD < in.h
// ODD: arguments[0]   float  "\x2A/ #error\x0A/\x2A \x3F\x3F/"
!x = tensor<f32>
func.func @odd(%a: !x loc("*/ #error\0A/* ??/"), %input.1: !x, %input_1: !x, %INPUT-1: !x, %input_1_2: !x,
               %b: !x loc("onnx::Conv_0"), %int: !x, %run: !x, %count: !x, %c: !x loc("\FF\00\\"),
               %d: !x loc("{0} __x__"), %half: tensor<f16>) -> (!x, !x) {
  return %int, %int : !x, !x
}

func.func @nothing() {
  return
}
