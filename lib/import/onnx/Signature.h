//===- Signature.h - The arguments that the options ask for -----*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_ONNX_SIGNATURE_H
#define HOP_LIB_IMPORT_ONNX_SIGNATURE_H

#include "lib/import/onnx/Graph.h"

namespace hop::onnx {

/// What a frame sees of an argument.
enum class Role : uint8_t { Whole, Frames, State };

struct Parameter {
  std::string name;
  Type type;
  Role role = Role::Whole;
  /// For a state, the position of the output that is its next value.
  size_t nextState = 0;
};

using Signature = std::vector<Parameter>;

/// Throws Error if `options` do not fit the model.
Signature makeSignature(const Graph &graph, const Options &options);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_SIGNATURE_H
