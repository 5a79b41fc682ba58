//===- Outputs.h - Writes all of a command's files or none ------*- C++ -*-===//

#ifndef HOP_TOOLS_HOPC_OUTPUTS_H
#define HOP_TOOLS_HOPC_OUTPUTS_H

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace hopc {

/// Makes `directory` if need be, and in it a file for each of `names`, which
/// `write` fills. No file gets its name until all are complete.
void writeFiles(const std::filesystem::path &directory,
                const std::vector<std::string> &names,
                const std::function<void(size_t i, std::ostream &)> &write);

} // namespace hopc

#endif // HOP_TOOLS_HOPC_OUTPUTS_H
