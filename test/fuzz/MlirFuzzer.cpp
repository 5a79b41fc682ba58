//===- MlirFuzzer.cpp - Any bytes as a program ----------------------------===//

#include "hop/function.h"
#include "lib/import/Source.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <random>

using llvm::StringRef;

/// Cuts `text` into words, and the single characters between them. A number
/// stands alone even in a shape.
static std::vector<StringRef> splitIntoWords(StringRef text) {
  auto isInWord = [](char c) {
    return llvm::isAlnum(c) || StringRef("%@_.").contains(c);
  };
  std::vector<StringRef> words;
  while (!text.empty()) {
    StringRef word = llvm::isDigit(text.front())
                         ? text.take_while(llvm::isDigit)
                         : text.take_while(isInWord);
    bool isBetweenExtents = word.starts_with("x") && !words.empty() &&
                            llvm::isDigit(words.back().front());
    words.push_back(word.empty() || isBetweenExtents ? text.take_front()
                                                     : word);
    text = text.drop_front(words.back().size());
  }
  return words;
}

/// A word of the same kind as `word`, or nothing if the program has no other.
static StringRef findSubstitute(StringRef word,
                                const std::vector<StringRef> &words,
                                std::minstd_rand &random) {
  const std::vector<StringRef> kinds[] = {
      {"0", "1", "2", "3", "4", "7", "64", "-1", "?", "2147483648",
       "9223372036854775807"},
      {"i1", "i8", "ui8", "i32", "ui32", "i64", "ui64", "f16", "bf16", "f32",
       "f64", "complex<f32>"}};
  for (const std::vector<StringRef> &kind : kinds) {
    if (llvm::is_contained(kind, llvm::isDigit(word.front()) ? "0" : word))
      return kind[random() % kind.size()];
  }
  std::vector<StringRef> alike;
  llvm::copy_if(words, std::back_inserter(alike), [&](StringRef other) {
    return other != word && other.front() == word.front() &&
           other.contains('.') == word.contains('.');
  });
  return alike.empty() ? "" : alike[random() % alike.size()];
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

/// MLIR's parser refuses almost any change of a byte. So most changes here
/// replace a word, in one place or in all, and reach the code behind it.
extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size,
                                          size_t capacity, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<StringRef> words = splitIntoWords({data, size});
  auto choices = llvm::filter_to_vector(llvm::seq(words.size()), [&](size_t i) {
    return words[i].size() > 1 || llvm::isDigit(words[i].front());
  });
  if (choices.empty() || random() % 8 == 0)
    return LLVMFuzzerMutate(data, size, capacity);
  size_t chosen = choices[random() % choices.size()];
  StringRef old = words[chosen], next = findSubstitute(old, words, random);
  if (random() % 2 == 0)
    llvm::replace(words, old, next);
  words[chosen] = next;
  std::string text = llvm::join(words, "");
  return text.copy(data, capacity);
}

/// The bytes are refused with an Error, or else give a program whose printed
/// form is accepted too. Bytecode is left out, as its reader is MLIR's alone.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view bytes(data, size);
  // libhop has its own copy of this reader, but not an instrumented one.
  auto source = mlir::hop::readSource(bytes, "fuzz");
  if (llvm::errorToBool(source.takeError()) || mlir::hop::isBytecode(*source))
    return 0;
  std::string printed;
  try {
    printed = hop::parse(bytes).str();
  } catch (const hop::Error &) {
    return 0;
  }
  hop::parse(printed);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
