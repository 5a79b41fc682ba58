//===- Advice.h - The options that may mend an import -----------*- C++ -*-===//
//
// Each of these gives a line to end a message with, or else nothing.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_ONNX_ADVICE_H
#define HOP_LIB_IMPORT_ONNX_ADVICE_H

#include "lib/import/onnx/Signature.h"

namespace hop::onnx {

/// For inputs whose values decide a shape.
std::string adviseOnValues(const Names &inputs);
/// For a model in which an input that has frames may decide a shape.
std::string adviseOnFrames(const Signature &signature);
/// For a model that may have failed for its `?`s.
std::string adviseOnExtents(const Signature &signature);

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_ADVICE_H
