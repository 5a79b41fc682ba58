//===- Run.cpp - hopc run -------------------------------------------------===//

#include "tools/hopc/Commands.h"
#include "tools/hopc/Inputs.h"
#include "tools/hopc/Npy.h"

#include <filesystem>
#include <iostream>

namespace hopc {

namespace fs = std::filesystem;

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

/// The files get their names only once every one of them is complete.
static void writeOutputs(const fs::path &directory,
                         const std::vector<std::string> &names,
                         const std::vector<hop::Array> &outputs) {
  auto finalPath = [&](size_t i) { return directory / (names[i] + ".npy"); };
  auto draftPath = [&](size_t i) { return directory / (names[i] + ".part"); };
  std::error_code failure;
  bool isNew = fs::create_directories(directory, failure);
  if (failure)
    throw hop::Error("cannot make the directory " + directory.string() + ": " +
                     failure.message());
  try {
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (fs::is_directory(finalPath(i)))
        throw hop::Error("cannot write " + finalPath(i).string() +
                         ": it is a directory");
      writeNpy(draftPath(i), outputs[i]);
    }
    for (size_t i = 0; i < outputs.size(); ++i)
      fs::rename(draftPath(i), finalPath(i));
  } catch (const std::runtime_error &error) {
    for (size_t i = 0; i < outputs.size(); ++i)
      fs::remove(draftPath(i), failure);
    if (isNew)
      fs::remove(directory, failure);
    throw hop::Error(error.what());
  }
}

void run(const Options &options) {
  hop::Function function = loadFunction(options);
  std::vector<hop::Array> arguments =
      loadArguments(options, function.argumentTypes());
  std::vector<hop::Array> outputs =
      compile(function, loadTarget(options)).call(arguments);

  std::vector<std::string> names = nameOutputs(outputs.size(), options.grad);
  if (options.outputDirectory)
    return writeOutputs(*options.outputDirectory, names, outputs);
  for (size_t i = 0; i < outputs.size(); ++i)
    std::cout << names[i] << ": " << outputs[i] << '\n';
}

} // namespace hopc
