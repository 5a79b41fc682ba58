//===- Unparsable.cpp - Text that crashes upstream's parsers --------------===//
//
// Some parsers in MLIR 22 build an op's body from its operands' types before
// anything has checked those. MLIR has no hook for a registered op's parser, so
// this reads the types from the text.
//
//===----------------------------------------------------------------------===//

#include "lib/import/upstream/Unparsable.h"
#include "lib/import/Tokens.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::hop {

using llvm::StringRef;

/// Takes a token from `text` or, at a bracket, all up to the one that ends it.
static StringRef takeItem(StringRef &text) {
  StringRef first = takeToken(text);
  std::string open;
  for (StringRef token = first; !token.empty(); token = takeToken(text)) {
    updateBrackets(open, token);
    if (open.empty())
      break;
  }
  return {first.begin(), size_t(text.begin() - first.begin())};
}

static StringRef peek(StringRef text) { return takeToken(text); }

/// `text` with no spaces or comments.
static std::string squeeze(StringRef text) {
  std::string tokens;
  while (!text.empty())
    tokens += takeToken(text);
  return tokens;
}

/// Whether `text` starts as `= [0, 2]` does.
static bool assignsIntegers(StringRef text) {
  if (takeToken(text) != "=" || takeToken(text) != "[")
    return false;
  if (peek(text) == "]")
    return true;
  StringRef next;
  do {
    int64_t number = 0;
    StringRef token = takeToken(text);
    if ((token == "-" ? takeToken(text) : token).getAsInteger(10, number))
      return false;
  } while ((next = takeToken(text)) == ",");
  return next == "]";
}

namespace {

/// The kinds of element, as bits.
enum Elements : uint8_t { Float = 1, Integer = 2, Bool = 4, Complex = 8 };
constexpr unsigned kReal = Float | Integer | Bool;

struct TypeSketch {
  /// One of `Elements`, or 0 for any other type.
  unsigned element = 0;
  /// The elements of a ranked tensor or memref. A `?` is the largest number.
  std::optional<uint64_t> count = {};
};

/// What the text of a linalg op says ahead of its body.
struct Header {
  /// Whether it starts with braces, as `linalg.map { arith.addf }` does.
  bool hasPayload = false;
  StringRef function = {};
  llvm::SmallVector<TypeSketch> inputs = {}, outputs = {};
};

class Reader {
public:
  std::optional<UnparsableOp> run(StringRef text);

private:
  TypeSketch takeType(StringRef &text, bool mayBeShaped = true);
  StringRef takeFunction(StringRef &text);
  llvm::SmallVector<TypeSketch> readOperands(StringRef list);
  std::string checkLinalgOp(StringRef name, StringRef text);
  std::string checkFromElements(StringRef text);

  /// By the names of their aliases.
  llvm::StringMap<TypeSketch> types;
  llvm::StringMap<StringRef> functions;
};

} // namespace

/// The elements that `linalg.elementwise` can apply `function` to.
static unsigned getDomain(StringRef function) {
  return llvm::StringSwitch<unsigned>(function)
      .Cases({"add", "mul"}, kReal | Complex)
      .Cases({"sub", "div"}, Float | Integer | Complex)
      .Cases({"max_signed", "min_signed", "select"}, kReal)
      .Cases({"max_unsigned", "min_unsigned", "div_unsigned"}, Integer)
      .Default(Float);
}

static bool areAllIn(llvm::ArrayRef<TypeSketch> types, unsigned domain) {
  return llvm::all_of(
      types, [&](const TypeSketch &type) { return type.element & domain; });
}

/// Why upstream cannot build the body of the op `name`, or nothing.
static std::string checkBody(StringRef name, const Header &header) {
  llvm::SmallVector<TypeSketch> all = header.inputs;
  all.append(header.outputs);
  if (name == "linalg.batch_matmul" || name == "linalg.batch_reduce_matmul") {
    if (!areAllIn(all, kReal) && !areAllIn(all, Complex))
      return "expects ranked tensors of floats or integers";
  } else if (name == "linalg.elementwise" && !header.inputs.empty()) {
    llvm::ArrayRef<TypeSketch> inputs = header.inputs;
    bool selects = header.function == "select";
    if (!areAllIn(inputs.take_front(selects), Bool) ||
        !areAllIn(inputs.drop_front(selects),
                  inputs.back().element & getDomain(header.function)) ||
        !areAllIn(header.outputs, kReal | Complex))
      return "cannot apply '" + header.function.str() + "' to these types";
  } else if (name == "linalg.map" || name == "linalg.reduce") {
    auto isShaped = [](const TypeSketch &type) {
      return type.count.has_value();
    };
    if (header.hasPayload &&
        (header.outputs.empty() || !llvm::all_of(all, isShaped)))
      return "expects ranked tensors, with at least one in 'outs'";
  }
  return "";
}

TypeSketch Reader::takeType(StringRef &text, bool mayBeShaped) {
  StringRef name = takeToken(text);
  StringRef parameters = peek(text) == "<" ? takeItem(text) : "";
  if (name.starts_with("!")) {
    TypeSketch type = types.lookup(name);
    return type.count && !mayBeShaped ? TypeSketch() : type;
  }
  if (mayBeShaped && (name == "tensor" || name == "memref")) {
    std::string squeezed = squeeze(parameters.substr(1));
    StringRef rest = squeezed;
    uint64_t count = 1, extent = 0;
    while (true) {
      if (rest.consume_front("?"))
        extent = UINT64_MAX;
      else if (rest.consumeInteger(10, extent))
        break;
      count = llvm::SaturatingMultiply(count, extent);
      rest.consume_front("x");
    }
    if (rest.starts_with("*"))
      return {};
    return {takeType(rest, /*mayBeShaped=*/false).element, count};
  }
  if (name == "complex")
    return {Complex};
  if (name.starts_with("f") || name == "bf16" || name == "tf32")
    return {Float};
  if (unsigned width = 0; !name.ltrim("sui").getAsInteger(10, width))
    return {width == 1 ? Bool : Integer};
  return {};
}

/// Takes `#linalg.elementwise_kind<tanh>`, or an alias of it, and gives `tanh`.
StringRef Reader::takeFunction(StringRef &text) {
  StringRef name = takeToken(text), function;
  if (!name.starts_with("#linalg") || peek(text) != "<")
    return functions.lookup(name);
  for (StringRef inside = takeItem(text); !inside.empty();) {
    if (StringRef token = takeToken(inside); token.size() > 1)
      function = token.trim('"');
  }
  return function;
}

/// The types of `(%a, %b : f32, tensor<4xf32>)`.
llvm::SmallVector<TypeSketch> Reader::readOperands(StringRef list) {
  llvm::SmallVector<TypeSketch> operands;
  list = list.substr(1);
  while (!list.empty() && takeItem(list) != ":")
    ;
  while (!list.empty()) {
    StringRef type = list;
    operands.push_back(peek(type) == "(" ? TypeSketch() : takeType(type));
    while (!list.empty() && takeItem(list) != ",")
      ;
  }
  return operands;
}

std::string Reader::checkLinalgOp(StringRef name, StringRef text) {
  Header header{.hasPayload = peek(text) == "{"};
  for (bool isPastOutputs = false;;) {
    StringRef next = peek(text);
    if (next == "dimensions" || next == "permutation") {
      takeToken(text);
      if (!assignsIntegers(text))
        return "expects a list of integers, as in '" + next.str() +
               " = [0, 1]'";
      break;
    }
    if (next.empty() || isPastOutputs)
      break;
    if (next.starts_with("#")) {
      if (StringRef function = takeFunction(text); header.function.empty())
        header.function = function;
    } else if (next == "ins" || next == "outs") {
      takeToken(text);
      isPastOutputs = next == "outs";
      (isPastOutputs ? header.outputs : header.inputs) =
          readOperands(takeItem(text));
    } else if (llvm::is_contained({"kind", "indexing_maps", "=", "[", "{", "<"},
                                  next)) {
      StringRef item = takeItem(text);
      if (next == "<" && peek(item.drop_front()) != "{")
        return "expects its properties as a dictionary";
    } else {
      break;
    }
  }
  return checkBody(name, header);
}

/// The parser makes a list of as many types as the result has elements.
std::string Reader::checkFromElements(StringRef text) {
  uint64_t given = 0;
  for (StringRef item; (item = takeItem(text)) != ":";) {
    if (item.empty() || !StringRef("%#,{").contains(item.front()))
      return "";
    given += item.front() == '%';
  }
  if (takeType(text).count.value_or(0) > given)
    return "has fewer operands than its result has elements";
  return "";
}

std::optional<UnparsableOp> Reader::run(StringRef text) {
  for (StringRef token; !(token = takeToken(text)).empty();) {
    if (StringRef rest = text;
        StringRef("#!").contains(token.front()) && takeToken(rest) == "=") {
      if (token.front() == '!')
        types[token] = takeType(rest);
      else
        functions[token] = takeFunction(rest);
    }
    // A name may follow a number with no space between them.
    if (StringRef bare = token.ltrim("%#^!");
        !bare.empty() && llvm::isDigit(bare.front()))
      token =
          token.substr(std::min(token.find("linalg"), token.find("tensor")));
    std::string reason;
    if (token.starts_with("linalg.") && peek(text) != "=")
      reason = checkLinalgOp(token, text);
    else if (token == "tensor.from_elements")
      reason = checkFromElements(text);
    if (!reason.empty())
      return UnparsableOp{token, reason};
  }
  return std::nullopt;
}

std::optional<UnparsableOp> findUnparsableOp(StringRef text) {
  if (!text.contains("linalg.") && !text.contains("tensor.from_elements"))
    return std::nullopt;
  return Reader().run(text);
}

} // namespace mlir::hop
