//===- Run.cpp - hopc run -------------------------------------------------===//

#include "tools/hopc/Commands.h"
#include "tools/hopc/Inputs.h"
#include "tools/hopc/Npy.h"
#include "tools/hopc/Outputs.h"

#include <iostream>

namespace hopc {

/// `result0`, ..., and then `gradI` for each differentiated argument I.
static std::vector<std::string> nameOutputs(size_t count,
                                            const std::vector<int64_t> &grad) {
  std::vector<std::string> names;
  names.reserve(count);
  for (size_t i = 0; i < count - grad.size(); ++i)
    names.push_back("result" + std::to_string(i));
  for (int64_t position : grad)
    names.push_back("grad" + std::to_string(position));
  return names;
}

void run(const Options &options) {
  auto [function, arguments, grad] = loadJob(options);
  std::vector<hop::Array> outputs =
      compile(function, loadTarget(options)).call(arguments);

  std::vector<std::string> names = nameOutputs(outputs.size(), grad);
  if (options.output) {
    for (std::string &name : names)
      name += ".npy";
    return writeFiles(
        *options.output, names,
        [&](size_t i, std::ostream &file) { writeNpy(file, outputs[i]); });
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    std::cout << names[i] << ": " << outputs[i] << '\n';
}

} // namespace hopc
