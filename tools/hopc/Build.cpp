//===- Build.cpp - hopc build ---------------------------------------------===//

#include "tools/hopc/Commands.h"
#include "tools/hopc/Inputs.h"
#include "tools/hopc/Outputs.h"

#include <algorithm>
#include <iostream>

namespace hopc {

static const char *getExtension(hop::CodeFormat format) {
  if (format == hop::CodeFormat::Llvm)
    return ".ll";
  return format == hop::CodeFormat::Ptx ? ".ptx" : ".s";
}

/// The position that `word` names among `names`, or else is.
static int64_t findPosition(const std::string &word,
                            const std::vector<std::string> &names,
                            const std::string &noun) {
  if (std::ranges::count(names, word) > 1)
    throw hop::Error("--state: more than one " + noun + " is called '" + word +
                     "'; give its position");
  if (auto found = std::ranges::find(names, word); found != names.end())
    return found - names.begin();
  if (std::optional<int64_t> position = parseNumber<int64_t>(word))
    return *position;
  std::string known;
  for (size_t i = 0; i < names.size(); ++i)
    known += (i == 0 ? "" : ", ") +
             (names[i].empty() ? std::to_string(i) : names[i]);
  throw hop::Error("--state: no " + noun + " is called '" + word +
                   "'; there are: " + known);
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
        {findPosition(argument, function.argumentNames(), "argument"),
         findPosition(result, function.resultNames(), "result")});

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
