//===- Unparsable.h - Text that crashes upstream's parsers ------*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_UPSTREAM_UNPARSABLE_H
#define HOP_LIB_IMPORT_UPSTREAM_UNPARSABLE_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mlir::hop {

struct UnparsableOp {
  /// A part of the text.
  llvm::StringRef name;
  /// What is wrong, in words that follow the name.
  std::string reason;
};

/// The first op in `text` that its own parser might crash on. The time that
/// this takes grows with the nesting of brackets, so limit that first.
std::optional<UnparsableOp> findUnparsableOp(llvm::StringRef text);

} // namespace mlir::hop

#endif // HOP_LIB_IMPORT_UPSTREAM_UNPARSABLE_H
