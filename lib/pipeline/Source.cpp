//===- Source.cpp - A program's file, before MLIR parses it ---------------===//

#include "lib/pipeline/Source.h"
#include "llvm/Support/ConvertUTF.h"

namespace mlir::hop {

using llvm::StringRef;

/// The position of the last character of the string that starts at `start`.
static size_t skipString(StringRef text, size_t start) {
  size_t i = start + 1;
  while (i < text.size() && text[i] != '"' && text[i] != '\n')
    i += text[i] == '\\' ? 2 : 1;
  return i;
}

/// The position of the first bracket that is too deep, or `npos`.
static size_t findTooDeep(StringRef text) {
  constexpr StringRef kOpeners = "([{<", kClosers = ")]}";
  std::string open;
  for (size_t i = 0; i < text.size(); ++i) {
    StringRef rest = text.drop_front(i);
    if (rest.starts_with("//")) {
      i = std::min(text.find_first_of("\r\n", i), text.size());
    } else if (rest.starts_with("->")) {
      ++i;
    } else if (text[i] == '"') {
      i = skipString(text, i);
    } else if (kOpeners.contains(text[i])) {
      open.push_back(text[i]);
      if (open.size() > kMaxBracketDepth)
        return i;
    } else if (text[i] == '>' && open.ends_with('<')) {
      open.pop_back();
    } else if (kClosers.contains(text[i])) {
      // A `<` that is still open was a comparison.
      size_t opener = open.find_last_not_of('<');
      open.resize(opener == std::string::npos ? 0 : opener);
    }
  }
  return StringRef::npos;
}

llvm::Expected<std::string> readSource(StringRef bytes, StringRef name) {
  auto refuse = [&](const llvm::Twine &why) {
    return llvm::createStringError(name + why);
  };
  if (bytes.starts_with("ML\xEFR"))
    return bytes.str();
  if (bytes.starts_with("\x93NUMPY"))
    return refuse(": expected a program in MLIR, but this is a .npy array");

  std::string text;
  // Windows PowerShell writes UTF-16.
  llvm::ArrayRef<char> units(bytes.data(), bytes.size());
  if (!llvm::hasUTF16ByteOrderMark(units)) {
    bytes.consume_front("\xEF\xBB\xBF");
    text = bytes;
  } else if (std::string aligned = bytes.str(); !llvm::convertUTF16ToUTF8String(
                 llvm::ArrayRef(aligned.data(), aligned.size()), text)) {
    return refuse(": it starts as UTF-16 text, but is damaged");
  }
  if (text.find('\0') != std::string::npos)
    return refuse(": expected MLIR text or bytecode, but this is another kind "
                  "of binary file");
  if (size_t deep = findTooDeep(text); deep != StringRef::npos)
    return refuse(
        ":" + llvm::Twine(StringRef(text).take_front(deep).count('\n') + 1) +
        ": brackets are nested more than " + llvm::Twine(kMaxBracketDepth) +
        " deep");
  return text;
}

} // namespace mlir::hop
