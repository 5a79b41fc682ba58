//===- Outputs.cpp - Writes all of a command's files or none --------------===//

#include "tools/hopc/Outputs.h"
#include "hop/error.h"

#include <cerrno>
#include <cstring>
#include <fstream>

namespace hopc {

namespace fs = std::filesystem;

void writeFiles(const fs::path &directory,
                const std::vector<std::string> &names,
                const std::function<void(size_t, std::ostream &)> &write) {
  auto finalPath = [&](size_t i) { return directory / names[i]; };
  auto draftPath = [&](size_t i) { return directory / (names[i] + ".part"); };
  auto refuse = [&](size_t i, const std::string &cause) {
    throw hop::Error("cannot write " + finalPath(i).string() + ": " + cause);
  };
  std::error_code failure;
  bool isNew = !directory.empty() && fs::create_directories(directory, failure);
  if (failure)
    throw hop::Error("cannot make the directory " + directory.string() + ": " +
                     failure.message());
  try {
    for (size_t i = 0; i < names.size(); ++i) {
      if (fs::is_directory(finalPath(i)))
        refuse(i, "it is a directory");
      std::ofstream file(draftPath(i), std::ios::binary);
      write(i, file);
      file.close();
      if (!file)
        refuse(i, std::strerror(errno));
    }
    for (size_t i = 0; i < names.size(); ++i)
      fs::rename(draftPath(i), finalPath(i));
  } catch (const std::runtime_error &error) {
    for (size_t i = 0; i < names.size(); ++i)
      fs::remove(draftPath(i), failure);
    if (isNew)
      fs::remove(directory, failure);
    throw hop::Error(error.what());
  }
}

} // namespace hopc
