//===- Tokens.cpp - A rough lexer for MLIR's text -------------------------===//

#include "lib/import/Tokens.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::hop {

using llvm::StringRef;

static StringRef firstToken(StringRef text) {
  if (text.starts_with("//"))
    return text.take_front(text.find_first_of("\r\n"));
  if (text.starts_with("->"))
    return text.take_front(2);
  size_t end = 1;
  if (text.front() == '"') {
    while (end < text.size() && text[end] != '"' && text[end] != '\n')
      end += text[end] == '\\' ? 2 : 1;
    return text.take_front(end + 1);
  }
  bool hasSigil = StringRef("#!%^").contains(text.front());
  auto isInWord = [&](char c) {
    return llvm::isAlnum(c) || StringRef(hasSigil ? "_$.-" : "_$.").contains(c);
  };
  if (hasSigil || isInWord(text.front()))
    end += text.drop_front().take_while(isInWord).size();
  return text.take_front(end);
}

StringRef takeToken(StringRef &text) {
  while (!(text = text.ltrim()).empty()) {
    StringRef token = firstToken(text);
    text = text.drop_front(token.size());
    if (!token.starts_with("//"))
      return token;
  }
  return text;
}

void updateBrackets(std::string &open, StringRef token) {
  if (StringRef("([{<").contains(token.front())) {
    open.push_back(token.front());
  } else if (token == ">" && open.ends_with('<')) {
    open.pop_back();
  } else if (StringRef(")]}").contains(token.front())) {
    // A `<` that is still open was a comparison.
    size_t opener = open.find_last_not_of('<');
    open.resize(opener == std::string::npos ? 0 : opener);
  }
}

} // namespace mlir::hop
