//===- Program.cpp - Reads a program's file -------------------------------===//

#include "tools/hopc/Program.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hopc {

static std::string readBytes(const std::string &path) {
  std::unique_ptr<FILE, int (*)(FILE *)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  FILE *file = path == "-" ? stdin : opened.get();
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (file && !std::feof(file) && !std::ferror(file))
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
  if (!file || std::ferror(file))
    throw hop::Error("cannot read " + path + ": " + std::strerror(errno));
  return bytes;
}

/// MLIR's reader trusts the counts and references in bytecode, so one wrong bit
/// can make it crash or never end. A child process takes that risk first.
static bool breaksTheReader(const std::string &bytecode,
                            const std::string &entry) {
  pid_t child = fork();
  if (child == 0) {
    rlim_t seconds = 10 + bytecode.size() / 1'000'000;
    rlimit time{seconds, seconds}, noCoreFile{};
    setrlimit(RLIMIT_CPU, &time);
    setrlimit(RLIMIT_CORE, &noCoreFile);
    close(STDERR_FILENO);
    try {
      hop::parse(bytecode, entry);
    } catch (const std::exception &) {
      _exit(0); // The parent meets the same error, and reports it.
    }
    _exit(0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status != 0;
}

Program readProgram(const std::string &path, const std::string &entry) {
  using hop::onnx::Model;
  if (Model::recognizes(path, ""))
    return Model::load(path);
  std::string bytes = readBytes(path), name = path == "-" ? "<stdin>" : path;
  // External data is found by the path, which a pipe cannot be read from twice.
  if (std::error_code failure; Model::recognizes(path, bytes))
    return std::filesystem::is_regular_file(path, failure)
               ? Model::load(path)
               : Model::parse(bytes, name);
  if (bytes.starts_with("ML\xEFR") && breaksTheReader(bytes, entry))
    throw hop::Error(name + ": this bytecode is damaged, or nested too deeply");
  return hop::parse(bytes, entry, name);
}

} // namespace hopc
