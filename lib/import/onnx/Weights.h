//===- Weights.h - The stored tensors that training changes -----*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_ONNX_WEIGHTS_H
#define HOP_LIB_IMPORT_ONNX_WEIGHTS_H

#include "lib/import/onnx/Graph.h"

namespace hop::onnx {

/// Exporters also keep weights in Constant nodes and in subgraphs. This makes
/// those initializers of the main graph, so that a caller can replace them. A
/// name that the model gives to several values gains `#1`, `#2` and so on.
void hoistWeights(Graph &main);

/// The initializers that are floats and not scalars, but for those that decide
/// the shape of a Resize.
Names findWeights(const Graph &main);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_WEIGHTS_H
