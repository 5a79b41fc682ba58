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
/// A model's messages, and again its tensors, may take `kFreeBytes` more than
/// `kGrowth` times the size of its files. That suits an i64 stored in one byte.
inline constexpr size_t kFreeBytes = size_t{256} << 20, kGrowth = 8;

/// Where a model's external data may lie. Both paths are canonical.
struct Folders {
  /// The folder in the model's path, at which the paths of its data start.
  std::filesystem::path named;
  /// The one that holds the file, which differs if that is a symbolic link.
  std::filesystem::path real;
};

/// The main graph, in which every node has a rule or a callee. Without
/// `folders`, external data is refused.
Graph readModel(std::string_view bytes, const std::optional<Folders> &folders);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_READ_H
