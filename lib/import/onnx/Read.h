//===- Read.h - From the bytes of a model to its graph ----------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_ONNX_READ_H
#define HOP_LIB_IMPORT_ONNX_READ_H

#include "lib/import/onnx/Graph.h"

#include <filesystem>

namespace hop::onnx {

/// The most that protobuf can read.
inline constexpr size_t kMostModelBytes = INT32_MAX;
/// With each call of a function replaced by the function's nodes.
inline constexpr size_t kMostNodes = 100'000;
/// Of subgraphs and calls together.
inline constexpr int kDeepestNesting = 30;

/// The main graph, in which every node has a rule or a callee. External data is
/// looked for in `folder`, and refused if there is none.
Graph readModel(std::string_view bytes,
                const std::optional<std::filesystem::path> &folder);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_READ_H
