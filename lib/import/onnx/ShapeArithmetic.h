//===- ShapeArithmetic.h - Small tensors that hold extents ------*- C++ -*-===//
//
// A model computes a shape as a tensor, with ops such as Shape, Gather, Mul and
// Concat. Where an extent is a `?` that tensor is no constant, but each of its
// elements is still a constant or arithmetic on extents. This finds them.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_ONNX_SHAPEARITHMETIC_H
#define HOP_LIB_IMPORT_ONNX_SHAPEARITHMETIC_H

#include "hop/array.h"
#include "hop/tensor.h"

namespace hop::onnx {

/// Whether `type` is of integers or bools, and few enough to describe a shape.
bool mayHoldShape(const Type &type);

/// Each element as an i64 of rank 0 that `asExtent` takes. Gives nothing if any
/// depends on data.
std::optional<Tensors> knownScalars(const Tensor &tensor);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_SHAPEARITHMETIC_H
