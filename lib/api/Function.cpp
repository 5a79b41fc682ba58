//===- Function.cpp - Reading and printing programs -----------------------===//

#include "lib/api/CompilerContext.h"
#include "lib/api/Messages.h"
#include "lib/prepare/Prepare.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/MemoryBuffer.h"

namespace hop {

const std::vector<Type> &Function::argumentTypes() const {
  return state->argumentTypes;
}

const std::vector<Type> &Function::resultTypes() const {
  return state->resultTypes;
}

std::string Function::str() const {
  CompilerContext context;
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  stream << onlyFunction(*context.load(*this)) << '\n';
  return printed;
}

std::ostream &operator<<(std::ostream &stream, const Function &function) {
  return stream << function.str();
}

Function parse(std::string_view text, std::string_view entry,
               std::string_view sourceName) {
  llvm::StringRef source = text;
  source.consume_front("\xEF\xBB\xBF"); // A byte order mark.
  CompilerContext context;
  // The copy ends in the null character that MLIR's lexer relies on.
  auto module = mlir::parseSourceString<mlir::ModuleOp>(
      source.str(), mlir::ParserConfig(&context), sourceName);
  if (!module || failed(mlir::hop::prepareProgram(*module, entry)))
    throw Error(context.takeErrors());
  return context.save(*module);
}

Function parseFile(const std::string &path, std::string_view entry) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    throw Error(text("cannot read ", path, ": ", file.getError().message()));
  return parse((*file)->getBuffer(), entry, path == "-" ? "<stdin>" : path);
}

} // namespace hop
