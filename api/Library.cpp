//===- Library.cpp - Compiling ahead of time ------------------------------===//

#include "hop/library.h"
#include "api/Backends.h"
#include "api/CompilerContext.h"
#include "api/Messages.h"
#include "backends/common/aot/ExtentCheck.h"
#include "lib/import/Support.h"
#include "llvm/ADT/StringExtras.h"

namespace hop {
namespace {

using mlir::hop::LibraryCode;

void checkName(const std::string &name) {
  if (name.empty() || llvm::isDigit(name.front()) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    throw Error(text("a library's name starts the names of its C functions, so "
                     "expected letters, digits and _ with no digit first, but "
                     "got '",
                     name, "'"));
}

/// The options have been checked by now, so a failure is Hop's own.
template <typename T>
T valueOrBug(llvm::Expected<T> expected) {
  if (!expected)
    reportBug(llvm::toString(expected.takeError()));
  return std::move(*expected);
}

/// A function on its way to being a library.
struct Build {
  Build(const Function &function, const LibraryOptions &options) {
    checkName(options.name);
    const BackendKind &backend = findLibraryBackend(options.target);
    mlir::OwningOpRef<mlir::ModuleOp> module = context.loadWhole(function);
    if (failed(mlir::hop::checkNoCallbacks(onlyFunction(*module),
                                           "built ahead of time")))
      throw Error(context.takeErrors());
    embedConstants(onlyFunction(*module), function.impl().constants);
    mlir::FunctionType type = onlyFunction(*module).getFunctionType();
    auto check = mlir::hop::emitExtentCheck(onlyFunction(*module));
    if (!check)
      throw Error(context.takeErrors());
    auto lowered = backend.lowerLibrary(*module, options);
    context.throwUnlessCompiled(lowered);
    spec = std::move(*lowered);
    spec.name = options.name;
    spec.type = type;
    code = valueOrBug(LibraryCode::create(spec, *check));
  }

  CompilerContext context;
  mlir::hop::LibrarySpec spec;
  std::unique_ptr<LibraryCode> code;
};

} // namespace

Library buildLibrary(const Function &function, const LibraryOptions &options) {
  Build build(function, options);
  return {writeHeader(build.spec), valueOrBug(build.code->takeArchive())};
}

std::string libraryCode(const Function &function, const LibraryOptions &options,
                        CodeFormat format) {
  Build build(function, options);
  if (format == CodeFormat::Ptx && !build.spec.ptx)
    throw Error(text("only the cuda target has PTX, not ", options.target));
  if (format == CodeFormat::Ptx)
    return *build.spec.ptx;
  if (format == CodeFormat::Llvm)
    return build.code->print();
  return valueOrBug(build.code->takeAssembly());
}

} // namespace hop
