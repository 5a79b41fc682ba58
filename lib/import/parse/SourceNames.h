//===- SourceNames.h - The names in a program's text ------------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_PARSE_SOURCENAMES_H
#define HOP_LIB_IMPORT_PARSE_SOURCENAMES_H

#include "hop/function.h"
#include "mlir/IR/BuiltinOps.h"

namespace hop {

/// What MLIR text calls the arguments of a function, and the values that it
/// returns. The parser forgets that, but keeps where they are in the text.
class SourceNames {
public:
  /// `module` has just been parsed from `source`, and verified.
  SourceNames(mlir::ModuleOp module, llvm::StringRef entry,
              llvm::StringRef source, llvm::StringRef sourceName);

  /// Names `function`, which has been made from the entry.
  Function applyTo(const Function &function) const;

private:
  std::vector<std::string> arguments, results;
};

} // namespace hop

#endif // HOP_LIB_IMPORT_PARSE_SOURCENAMES_H
