// RUN: %compare %s %t

func.func @slices(%x: tensor<6x5xf32>, %part: tensor<2x2xf32>, %at: tensor<2xi32>, %tall: tensor<?x4xf32>)
    -> (tensor<2xf32>, tensor<3x2xf32>, tensor<?x2xf32>, tensor<6x5xf32>, tensor<6x5xf32>, tensor<?x4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %number = tensor.extract %at[%c1] : tensor<2xi32>
  %i = arith.index_castui %number : i32 to index
  %n = tensor.dim %tall, %c0 : tensor<?x4xf32>
  %0 = tensor.extract_slice %x[%i, 1] [1, 2] [1, 1] : tensor<6x5xf32> to tensor<2xf32>
  %1 = tensor.extract_slice %x[1, %i] [3, 2] [2, 2] : tensor<6x5xf32> to tensor<3x2xf32>
  %2 = tensor.extract_slice %x[0, 0] [%n, 2] [2, %n] : tensor<6x5xf32> to tensor<?x2xf32>
  %3 = tensor.insert_slice %0 into %x[%i, 3] [2, 1] [1, 1] : tensor<2xf32> into tensor<6x5xf32>
  %4 = tensor.insert_slice %part into %x[%i, 1] [2, 2] [3, 2] : tensor<2x2xf32> into tensor<6x5xf32>
  %element = tensor.extract %x[%i, %c1] : tensor<6x5xf32>
  %square = arith.mulf %element, %element : f32
  %5 = tensor.insert %square into %tall[%c1, %i] : tensor<?x4xf32>
  return %0, %1, %2, %3, %4, %5 : tensor<2xf32>, tensor<3x2xf32>, tensor<?x2xf32>, tensor<6x5xf32>, tensor<6x5xf32>, tensor<?x4xf32>
}

func.func @shapes(%x: tensor<2x6xf32>, %y: tensor<?x2x4xf32>, %z: tensor<?x?xf32>)
    -> (tensor<2x2x3xf32>, tensor<?x8xf32>, tensor<?x4xf32>, tensor<3x?x4xf32>, tensor<?xf32>, tensor<4x3xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %0 = tensor.expand_shape %x [[0], [1, 2]] output_shape [2, 2, 3] : tensor<2x6xf32> into tensor<2x2x3xf32>
  %1 = tensor.collapse_shape %y [[0], [1, 2]] : tensor<?x2x4xf32> into tensor<?x8xf32>
  %2 = tensor.collapse_shape %y [[0, 1], [2]] : tensor<?x2x4xf32> into tensor<?x4xf32>
  %3 = tensor.expand_shape %2 [[0, 1], [2]] output_shape [3, %c2, 4] : tensor<?x4xf32> into tensor<3x?x4xf32>
  %4 = tensor.collapse_shape %z [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %fixed = arith.constant dense<[4, 3]> : tensor<2xindex>
  %5 = tensor.reshape %x(%fixed) : (tensor<2x6xf32>, tensor<2xindex>) -> tensor<4x3xf32>
  %n = tensor.dim %y, %c0 : tensor<?x2x4xf32>
  %wide = affine.apply affine_map<()[n] -> (n * 4)>()[%n]
  %shape = tensor.from_elements %c2, %wide : tensor<2xindex>
  %6 = tensor.reshape %y(%shape) : (tensor<?x2x4xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  return %0, %1, %2, %3, %4, %5, %6
      : tensor<2x2x3xf32>, tensor<?x8xf32>, tensor<?x4xf32>, tensor<3x?x4xf32>, tensor<?xf32>, tensor<4x3xf32>, tensor<?x?xf32>
}

func.func @pieces(%x: tensor<2x3xf32>, %y: tensor<?x3xf32>, %s: tensor<f32>)
    -> (tensor<2x6xf32>, tensor<?x3xf32>, tensor<3x6xf32>, tensor<?x4xf32>, tensor<2x2xf32>, tensor<?xf32>, tensor<?x2xf32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %scalar = tensor.extract %s[] : tensor<f32>
  %n = tensor.dim %y, %c0 : tensor<?x3xf32>
  %0 = tensor.concat dim(1) %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  %1 = tensor.concat dim(0) %y, %x, %y : (tensor<?x3xf32>, tensor<2x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %2 = tensor.pad %x low[1, 2] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %scalar : f32
  } : tensor<2x3xf32> to tensor<3x6xf32>
  %3 = tensor.pad %y low[%n, 0] high[1, 1] {
  ^bb0(%i: index, %j: index):
    %whole = arith.index_cast %i : index to i32
    %value = arith.sitofp %whole : i32 to f32
    tensor.yield %value : f32
  } : tensor<?x3xf32> to tensor<?x4xf32>
  %4 = tensor.from_elements %one, %scalar, %scalar, %one : tensor<2x2xf32>
  %5 = tensor.splat %scalar[%n] : tensor<?xf32>
  %6 = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    %value = tensor.extract %x[%j, %i] : tensor<2x3xf32>
    tensor.yield %value : f32
  } : tensor<?x2xf32>
  return %0, %1, %2, %3, %4, %5, %6
      : tensor<2x6xf32>, tensor<?x3xf32>, tensor<3x6xf32>, tensor<?x4xf32>, tensor<2x2xf32>, tensor<?xf32>, tensor<?x2xf32>
}
