//===- Backend.cpp - What all back ends do alike --------------------------===//

#include "backends/common/Backend.h"
#include "backends/common/Fields.h"

#include <bit>
#include <link.h>

namespace mlir::hop {

/// The ELF notes of the binary that holds this code. They include its build ID,
/// which unlike a version number changes with every change to Hop or LLVM.
static std::string identifyBuild() {
  auto readNotes = [](dl_phdr_info *binary, size_t, void *result) -> int {
    uintptr_t self = reinterpret_cast<uintptr_t>(identifyBuild);
    bool isSelf = false;
    SmallVector<StringRef> notes;
    for (const auto &segment :
         ArrayRef(binary->dlpi_phdr, binary->dlpi_phnum)) {
      uintptr_t start = binary->dlpi_addr + segment.p_vaddr;
      isSelf |= segment.p_type == PT_LOAD && self - start < segment.p_memsz;
      if (segment.p_type == PT_NOTE)
        notes.emplace_back(std::bit_cast<const char *>(start), segment.p_memsz);
    }
    if (isSelf)
      *static_cast<std::string *>(result) = joinFields(notes);
    return isSelf;
  };
  std::string notes;
  dl_iterate_phdr(readNotes, &notes);
  return notes;
}

std::string Backend::identify() const {
  return joinFields({identifyBuild(), describeSetUp()});
}

std::string Backend::save(const Program &program) const {
  return joinFields({identifyBuild(), describeSetUp(), program.serialize()});
}

llvm::Expected<std::unique_ptr<Program>> Backend::load(StringRef bytes) {
  StringRef build, setUp, program;
  if (llvm::Error error = splitFields(bytes, {&build, &setUp, &program}))
    return error;
  if (build != identifyBuild())
    return llvm::createStringError(
        "the program was saved by another version of Hop");
  if (setUp != describeSetUp())
    return llvm::createStringError("the program was compiled for " + setUp +
                                   ", not for " + describeSetUp());
  return deserialize(program);
}

std::string Backend::explainInstances(StringRef loops, StringRef threads) {
  if (loops.empty())
    return "The compiled program has no loop.\n";
  return ("An instance of a loop runs on " + threads + ".\n\n" + loops).str();
}

} // namespace mlir::hop
