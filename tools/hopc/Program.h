//===- Program.h - Reads a program's file -----------------------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_PROGRAM_H
#define HOP_TOOLS_HOPC_PROGRAM_H

#include "hop/function.h"

namespace hopc {

/// `hop::parseFile`, but safe for any bytecode. It forks, so call it before any
/// thread has started.
hop::Function readProgram(const std::string &path, const std::string &entry);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_PROGRAM_H
