//===- Tokens.h - A rough lexer for MLIR's text -----------------*- C++ -*-===//
//
// It splits a text only as finely as the checks ahead of MLIR's parser need.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_TOKENS_H
#define HOP_LIB_IMPORT_TOKENS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::hop {

/// Takes the next token from `text`, past any spaces and comments. It is empty
/// at the end.
llvm::StringRef takeToken(llvm::StringRef &text);

/// Keeps `open` as the brackets that are open after `token`.
void updateBrackets(std::string &open, llvm::StringRef token);

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_TOKENS_H
