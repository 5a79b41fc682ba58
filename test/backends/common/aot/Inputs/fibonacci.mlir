!pair = tensor<2xi32>
func.func @main(%a: !pair, %b: !pair) -> (!pair, !pair) {
  %sum = arith.addi %a, %b : !pair
  return %b, %sum : !pair, !pair
}
