//===- Function.cpp - What a program shows of itself ----------------------===//

#include "api/CompilerContext.h"
#include "api/Messages.h"

namespace hop {

const std::vector<Type> &Function::argumentTypes() const {
  return state->argumentTypes;
}

const std::vector<Type> &Function::resultTypes() const {
  return state->resultTypes;
}

const std::vector<std::string> &Function::argumentNames() const {
  return state->argumentNames;
}

const std::vector<std::string> &Function::resultNames() const {
  return state->resultNames;
}

Function Function::withNames(std::vector<std::string> arguments,
                             std::vector<std::string> results) const {
  if (arguments.size() != argumentTypes().size() ||
      results.size() != resultTypes().size())
    throw Error(text("withNames: expected names for ",
                     counted(argumentTypes().size(), "argument"), " and ",
                     counted(resultTypes().size(), "result"), ", but got ",
                     arguments.size(), " and ", results.size()));
  auto named = std::make_shared<Impl>(*state);
  named->argumentNames = std::move(arguments);
  named->resultNames = std::move(results);
  return Function(std::move(named));
}

static std::string print(mlir::ModuleOp module) {
  std::string printed;
  llvm::raw_string_ostream(printed) << onlyFunction(module) << '\n';
  return printed;
}

std::string Function::str() const {
  CompilerContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module = context.load(*this);
  embedConstants(onlyFunction(*module), state->constants);
  return print(*module);
}

std::string detail::fingerprint(const Function &function) {
  CompilerContext context;
  std::string printed = print(*context.load(function));
  for (const auto &constant : function.impl().constants)
    printed += text(' ', constant->id);
  return printed;
}

std::ostream &operator<<(std::ostream &stream, const Function &function) {
  return stream << function.str();
}

} // namespace hop
