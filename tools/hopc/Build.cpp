//===- Build.cpp - hopc build ---------------------------------------------===//

#include "tools/hopc/Commands.h"
#include "tools/hopc/Inputs.h"
#include "tools/hopc/Outputs.h"

#include <iostream>

namespace hopc {

static const char *getExtension(hop::CodeFormat format) {
  if (format == hop::CodeFormat::Llvm)
    return ".ll";
  return format == hop::CodeFormat::Ptx ? ".ptx" : ".s";
}

void listCpus(const Options &options) {
  for (const std::string &name : hop::libraryCpus(options.triple))
    std::cout << name << '\n';
}

void build(const Options &options) {
  if (!options.output && !options.emit)
    throw hop::Error("build needs -o NAME, or --emit to print the code");
  if (options.emit && options.shared)
    throw hop::Error(
        "--emit gives code to read, so it does not go with --shared");
  std::filesystem::path path = options.output.value_or("program");
  hop::LibraryOptions library{.name = path.filename(),
                              .target = options.target,
                              .cpu = options.cpu,
                              .threads = options.threads.value_or(1),
                              .gpu = options.gpu,
                              .allowTf32 = options.tf32,
                              .triple = options.triple,
                              .shared = options.shared,
                              .linker = options.linker};
  hop::Function function = loadFunction(options);
  for (const auto &[argument, result] : options.states)
    library.states.push_back(
        {findPosition("--state", argument, function.argumentNames(),
                      "argument"),
         findPosition("--state", result, function.resultNames(), "result")});

  std::vector<std::string> names, contents;
  if (options.emit) {
    names = {library.name + getExtension(*options.emit)};
    contents = {libraryCode(function, library, *options.emit)};
  } else {
    hop::Library built = buildLibrary(function, library);
    names = {library.name + ".h", "lib" + library.name + ".a"};
    contents = {built.header, options.shared ? built.shared : built.archive};
    if (options.shared)
      names.back() = options.triple.starts_with("wasm32")
                         ? library.name + ".wasm"
                         : "lib" + library.name + ".so";
  }
  if (!options.output) {
    std::cout << contents.front();
    return;
  }
  writeFiles(path.parent_path(), names,
             [&](size_t i, std::ostream &file) { file << contents[i]; });
}

} // namespace hopc
