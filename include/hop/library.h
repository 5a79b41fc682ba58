//===- library.h - Compiling ahead of time ----------------------*- C++ -*-===//

#ifndef HOP_LIBRARY_H
#define HOP_LIBRARY_H

#include "hop/function.h"

namespace hop {

struct LibraryOptions {
  /// A C identifier. The library exports `NAME_run` and its companions.
  std::string name;
  /// `cpu` or `cuda`.
  std::string target = "cpu";
  /// One of LLVM's CPUs, such as `x86-64-v3`, or `native`. That is the
  /// default, but for `cuda` it is any CPU.
  std::string cpu = {};
  /// The most threads that a call on the CPU uses, the caller's among them.
  unsigned threads = 1;
  /// For `cuda`, the oldest architecture to run on, such as `sm_90`, or
  /// `native` to fit this machine's first GPU. By default, `sm_75`.
  std::string gpu = {};
  /// For `cuda`, lets cuBLAS round the factors of an f32 product to TF32.
  bool allowTf32 = false;
};

/// The contents of a C header, and of the static library that it declares.
struct Library {
  std::string header;
  std::string archive;
};

/// Compiles `function` for programs that run without Hop.
HOP_API Library buildLibrary(const Function &function,
                             const LibraryOptions &options);

enum class CodeFormat : uint8_t { Llvm, Assembly, Ptx };

/// The code that `buildLibrary` would make, for people to read.
HOP_API std::string libraryCode(const Function &function,
                                const LibraryOptions &options,
                                CodeFormat format);

} // namespace hop

#endif // HOP_LIBRARY_H
