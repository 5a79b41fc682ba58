//===- Program.h - Reads a program's file -----------------------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_PROGRAM_H
#define HOP_TOOLS_HOPC_PROGRAM_H

#include "hop/onnx.h"

#include <variant>

namespace hopc {

using Program = std::variant<hop::Function, hop::onnx::Model>;

/// `hop::parseFile`, but safe for any bytecode, and a model is not yet made a
/// function. It forks, so call it before any thread has started.
Program readProgram(const std::string &path, const std::string &entry);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_PROGRAM_H
