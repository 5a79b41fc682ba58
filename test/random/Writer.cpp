//===- Writer.cpp - Writes a function as text, op by op -------------------===//

#include "test/random/Writer.h"

#include <algorithm>

namespace hop::test {

Type withElements(Type type, DType dtype) {
  type.dtype = dtype;
  return type;
}

Type withNewDim(Type type, int64_t dim, int64_t extent) {
  type.shape.insert(type.shape.begin() + dim, extent);
  return type;
}

Type withExtent(Type type, int64_t dim, int64_t extent) {
  type.shape[dim] = extent;
  return type;
}

std::string spell(const Type &type) {
  Type written = type;
  std::ranges::replace_if(
      written.shape, [](int64_t extent) { return extent < 0; }, dynamic);
  return toString(written);
}

std::string spellList(const std::vector<int64_t> &numbers) {
  return cat('[', join(numbers, std::identity()), ']');
}

std::string spellTypes(const Values &values) {
  return join(typesOf(values), spell);
}

std::vector<Type> typesOf(const Values &values) {
  std::vector<Type> types;
  std::ranges::transform(values, std::back_inserter(types), &Value::type);
  return types;
}

static std::string spellBindings(const Values &values) {
  return join(values, [](const Value &value) {
    return cat(value.name, ": ", spell(value.type));
  });
}

static std::string spellTerminator(const char *name, const Values &values) {
  if (values.empty())
    return name;
  return cat(name, ' ', join(values, &Value::name), " : ", spellTypes(values));
}

Value Writer::declare(const Type &type, double scale) {
  return {cat("%v", nextName++), type, scale};
}

Value Writer::addArgument(const Type &type) {
  arguments.push_back({cat("%a", arguments.size()), type});
  scopes.front().push_back(arguments.back());
  return arguments.back();
}

std::string Writer::extentOf(int64_t symbol) {
  std::string name = cat("%n", -symbol);
  if (!symbols.insert(symbol).second)
    return name;
  auto holder = std::ranges::find_if(arguments, [&](const Value &argument) {
    return std::ranges::count(argument.type.shape, symbol) != 0;
  });
  Value source =
      holder == arguments.end() ? addArgument(i32({symbol})) : *holder;
  const Shape &shape = source.type.shape;
  prologue += cat("\n  ", name, "_dim = arith.constant ",
                  std::ranges::find(shape, symbol) - shape.begin(), " : index",
                  "\n  ", name, " = tensor.dim ", source.name, ", ", name,
                  "_dim : ", spell(source.type));
  return name;
}

void Writer::defineAsHalf(int64_t symbol, int64_t whole) {
  std::string dividend = extentOf(whole);
  symbols.insert(symbol);
  prologue += cat("\n  %two = arith.constant 2 : index\n  ", extentOf(symbol),
                  " = arith.ceildivsi ", dividend, ", %two : index");
}

void Writer::startLine(const std::string &text) {
  body += cat('\n', std::string(2 * scopes.size(), ' '), text);
}

void Writer::noteUses(const std::string &text) {
  for (size_t at = text.find('%'); at != std::string::npos;
       at = text.find('%', at + 1))
    used.insert(text.substr(at, text.find_first_of(" ,[])", at) - at));
}

void Writer::beginOp(const Values &results, const std::string &header) {
  noteUses(header);
  startLine(cat(join(results, &Value::name), " = ", header));
}

void Writer::endOp(const Values &results) {
  scopes.back().insert(scopes.back().end(), results.begin(), results.end());
}

Value Writer::define(const std::string &text, const Type &type, double scale) {
  Value result = declare(type, scale);
  beginOp({result}, text);
  endOp({result});
  return result;
}

Value Writer::apply(const std::string &text, const Values &operands,
                    const Type &type, double scale, const Shape &newExtents) {
  std::vector<std::string> extents;
  std::string types = spellTypes(operands);
  for (int64_t extent : newExtents) {
    if (extent >= 0)
      continue;
    extents.push_back(extentOf(extent));
    types += ", index";
  }
  std::string suffix =
      extents.empty() ? ""
                      : cat(" extents(", join(extents, std::identity()), ')');
  return define(cat(text, suffix, " : (", types, ") -> ", spell(type)), type,
                scale);
}

void Writer::writeRegion(const std::string &prefix,
                         const Values &blockArguments,
                         const std::function<Values()> &makeOps,
                         bool declaresArguments) {
  body += cat(' ', prefix, '{');
  if (declaresArguments)
    startLine(cat("^bb0(", spellBindings(blockArguments), "):"));
  scopes.push_back(blockArguments);
  std::string yield = spellTerminator("hop.yield", makeOps());
  noteUses(yield);
  startLine(yield);
  scopes.pop_back();
  startLine("}");
}

std::string Writer::addFunction(std::string text) {
  std::string_view old = "@main";
  std::string name = cat("@f", nextName++);
  functions += text.replace(text.find(old), old.size(), "private " + name);
  return name;
}

std::string Writer::finish(const Values &results) {
  startLine(spellTerminator("return", results));
  return cat("func.func @main(", spellBindings(arguments), ") -> (",
             spellTypes(results), ") {", prologue, body, "\n}\n", functions);
}

} // namespace hop::test
