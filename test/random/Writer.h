//===- Writer.h - Writes a function as text, op by op -----------*- C++ -*-===//

#ifndef HOP_TEST_RANDOM_WRITER_H
#define HOP_TEST_RANDOM_WRITER_H

#include "hop/type.h"

#include <functional>
#include <set>
#include <sstream>

namespace hop::test {

/// A tensor. A negative extent is a symbol, which is written as `?`.
struct Value {
  std::string name;
  Type type;
  /// Roughly how large its elements are.
  double scale = 1;
};

using Values = std::vector<Value>;

/// Prints the parts one after another.
template <typename... Parts>
std::string cat(const Parts &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// Prints what `spell` gives for each item, with commas between.
template <typename Range, typename Spell>
std::string join(const Range &items, const Spell &spell) {
  std::string text;
  for (const auto &item : items)
    text += cat(text.empty() ? "" : ", ", std::invoke(spell, item));
  return text;
}

/// The same type with other elements, one more dimension, or another extent.
Type withElements(Type type, DType dtype);
Type withNewDim(Type type, int64_t dim, int64_t extent);
Type withExtent(Type type, int64_t dim, int64_t extent);

std::string spell(const Type &type);
/// Such as "[0, 2]".
std::string spellList(const std::vector<int64_t> &numbers);
std::string spellTypes(const Values &values);
std::vector<Type> typesOf(const Values &values);

class Writer {
public:
  /// A value with a new name, which is not visible yet.
  Value declare(const Type &type, double scale = 1);
  Value addArgument(const Type &type);
  const Values &getArguments() const { return arguments; }

  /// The name of the index that `symbol` stands for.
  std::string extentOf(int64_t symbol);
  /// Has `symbol` computed, as half of `whole`, rounded up.
  void defineAsHalf(int64_t symbol, int64_t whole);

  /// Writes `%new = <text>`.
  Value define(const std::string &text, const Type &type, double scale = 1);
  /// Writes `%new = <text> extents(...) : (operands) -> type`.
  Value apply(const std::string &text, const Values &operands, const Type &type,
              double scale, const Shape &newExtents = {});

  /// Writes `<results> = <header>`, which regions should follow.
  void beginOp(const Values &results, const std::string &header);
  /// Writes `<prefix>{`, then the ops of `makeOps`, and yields its values.
  void writeRegion(const std::string &prefix, const Values &blockArguments,
                   const std::function<Values()> &makeOps,
                   bool declaresArguments = false);
  void endOp(const Values &results);

  /// The values of each open block, outermost first.
  const std::vector<Values> &getScopes() const { return scopes; }
  bool isUsed(const Value &value) const { return used.contains(value.name); }

  /// Adds the text of a function @main under a new name, which it gives.
  std::string addFunction(std::string text);

  std::string finish(const Values &results);

private:
  void startLine(const std::string &text);
  void noteUses(const std::string &text);

  Values arguments;
  std::vector<Values> scopes{1};
  std::set<int64_t> symbols;
  std::set<std::string> used;
  std::string prologue, body, functions;
  int nextName = 0;
};

} // namespace hop::test

#endif // HOP_TEST_RANDOM_WRITER_H
