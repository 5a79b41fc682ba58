//===- Inputs.h - The program, target and data to use -----------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_INPUTS_H
#define HOP_TOOLS_HOPC_INPUTS_H

#include "hop/executable.h"
#include "tools/hopc/Options.h"

namespace hopc {

/// The program, with the gradients that `--grad` asks for after its results.
hop::Function loadFunction(const Options &options);

hop::Target loadTarget(const Options &options);

/// One array for each of `parameters`, of its element type and its shape.
std::vector<hop::Array> loadArguments(const Options &options,
                                      const std::vector<hop::Type> &parameters);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_INPUTS_H
