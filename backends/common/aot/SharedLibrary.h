//===- SharedLibrary.h - Links a shared library -----------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_AOT_SHAREDLIBRARY_H
#define HOP_BACKENDS_COMMON_AOT_SHAREDLIBRARY_H

#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

#include <string>
#include <vector>

namespace mlir::hop {

struct SharedLibrarySpec {
  std::string name;
  llvm::Triple triple;
  /// A C compiler and its flags, or none for the default.
  std::string linker;
  /// Whether `cc` compiles for the triple.
  bool hasOwnTriple = false;
  /// The only functions to export, and the flags for what they need.
  std::vector<std::string> exports, libraries;
};

/// Gives an ELF shared library or a WebAssembly module with the code of the
/// static library `archive`. It runs the linker without a shell.
llvm::Expected<std::string> linkSharedLibrary(llvm::StringRef archive,
                                              const SharedLibrarySpec &spec);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_AOT_SHAREDLIBRARY_H
