//===- Onnx.h - Imports a model as the command line asks --------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_ONNX_H
#define HOP_TOOLS_HOPC_ONNX_H

#include "hop/onnx.h"
#include "tools/hopc/Inputs.h"

namespace hopc {

/// For a command that runs it, the function is made for the very arguments.
Job importModel(const hop::onnx::Model &model, const Options &options);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_ONNX_H
