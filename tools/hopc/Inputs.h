//===- Inputs.h - The program, target and data to use -----------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_INPUTS_H
#define HOP_TOOLS_HOPC_INPUTS_H

#include "hop/executable.h"
#include "tools/hopc/Options.h"

namespace hopc {

struct Job {
  /// The program, with the gradients that `--grad` asks for after its results.
  hop::Function function;
  /// Only for a command that runs it.
  std::vector<hop::Array> arguments = {};
  /// The positions of the arguments that `--grad` names.
  std::vector<int64_t> grad = {};
};

Job loadJob(const Options &options);
inline hop::Function loadFunction(const Options &options) {
  return loadJob(options).function;
}

hop::Target loadTarget(const Options &options);

/// The position among `names` that `word` names, or else is. Messages say that
/// `option` looks for a `noun`.
int64_t findPosition(const std::string &option, const std::string &word,
                     const std::vector<std::string> &names,
                     const std::string &noun);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_INPUTS_H
