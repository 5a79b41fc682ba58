//===- SharedLibrary.cpp - Links a shared library -------------------------===//

#include "backends/common/aot/SharedLibrary.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/StringSaver.h"

namespace mlir::hop {

using llvm::StringRef;
using Words = std::vector<std::string>;

static Words getLinker(const SharedLibrarySpec &spec) {
  if (spec.linker.empty() && spec.hasOwnTriple)
    return {"cc"};
  if (spec.linker.empty()) {
    // Beside the Clang of Hop's own LLVM, `clang` is often a much older one.
    std::string own = "clang-" + std::to_string(LLVM_VERSION_MAJOR);
    return {llvm::sys::findProgramByName(own) ? own : "clang",
            "--target=" + spec.triple.str(), "-fuse-ld=lld"};
  }
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(spec.linker, saver, words);
  return {words.begin(), words.end()};
}

static Words getFlags(const SharedLibrarySpec &spec,
                      const std::string &script) {
  if (spec.triple.isWasm()) {
    // The host puts its arrays from __heap_base on. Kernels keep tiles on the
    // stack, for which the default of 64 KiB is too little.
    Words flags{"-nostartfiles", "-Wl,--no-entry,--strip-debug",
                "-Wl,--export=__heap_base,-z,stack-size=1048576"};
    for (const std::string &name : spec.exports)
      flags.push_back("-Wl,--export=" + name);
    return flags;
  }
  return {"-shared", "-Wl,--no-undefined,-u," + spec.exports.front(),
          "-Wl,-soname,lib" + spec.name + ".so",
          // Unlike -Wl, this does not split a path at its commas.
          "-Xlinker", "--version-script=" + script};
}

static llvm::Error writeFile(const std::string &path, StringRef contents) {
  return llvm::writeToOutput(path, [&](llvm::raw_ostream &os) {
    os << contents;
    return llvm::Error::success();
  });
}

static llvm::Expected<std::string> readFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return llvm::createFileError(path, file.getError());
  return (*file)->getBuffer().str();
}

llvm::Expected<std::string> linkSharedLibrary(StringRef archive,
                                              const SharedLibrarySpec &spec) {
  if (spec.triple.isOSBinFormatMachO())
    return llvm::createStringError("Hop links no shared library for " +
                                   spec.triple.str() +
                                   "; link its static library into one");
  Words command = getLinker(spec);
  if (command.empty() || command.front().empty())
    return llvm::createStringError("the linker's name is blank");
  auto program = llvm::sys::findProgramByName(command.front());
  if (!program || !llvm::sys::fs::can_execute(*program))
    return llvm::createStringError(
        "a shared library needs a C compiler to link it, but '" +
        command.front() +
        "' was not found; name one with --linker, or build a static library, "
        "which needs none");

  llvm::SmallString<128> folder;
  if (std::error_code failure =
          llvm::sys::fs::createUniqueDirectory("hop-link", folder))
    return llvm::createStringError("cannot make a temporary directory: " +
                                   failure.message());
  llvm::scope_exit remove([&] {
    llvm::consumeError(
        llvm::errorCodeToError(llvm::sys::fs::remove_directories(folder)));
  });
  auto inFolder = [&](StringRef name) { return (folder + "/" + name).str(); };
  std::string input = inFolder("code.a"), script = inFolder("exports.map"),
              output = inFolder(spec.name), log = inFolder("linker.log");
  if (llvm::Error error = writeFile(input, archive))
    return error;
  if (llvm::Error error = writeFile(
          script, "{ global: \"" + llvm::join(spec.exports, "\"; \"") +
                      "\"; local: *; };\n"))
    return error;

  llvm::append_range(command, getFlags(spec, script));
  llvm::append_values(command, input, "-o", output);
  llvm::append_range(command, spec.libraries);
  std::string failure;
  int status = llvm::sys::ExecuteAndWait(
      *program, llvm::to_vector_of<StringRef>(command), std::nullopt,
      {StringRef(), StringRef(log), StringRef(log)}, /*SecondsToWait=*/0,
      /*MemoryLimit=*/0, &failure);
  if (status != 0 || !llvm::sys::fs::exists(output))
    return llvm::createStringError(
        "the linker failed: " + llvm::join(command, " ") + "\n" + failure +
        StringRef(llvm::expectedToOptional(readFile(log)).value_or(""))
            .rtrim());
  return readFile(output);
}

} // namespace mlir::hop
