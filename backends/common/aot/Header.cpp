//===- Header.cpp - The C header of a library -----------------------------===//

#include "backends/common/aot/Library.h"
#include "dialects/hop/ElementTypes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

extern "C" const char hopConventionBegin[], hopConventionEnd[];

namespace mlir::hop {

constexpr const char *kCounts = R"(
#define {0}_ARGUMENT_COUNT {1}
#define {0}_RESULT_COUNT {2}
#define {0}_EXTENT_COUNT {3}
#define {0}_RESULT_EXTENT_COUNT {4}

/* Initialisers for code that serves any library: the bytes of each array, or -1
   if it has a ?; its C type, as a string; and the argument that each result may
   overwrite, or -1. */
#define {0}_ARGUMENT_BYTES {5}
#define {0}_RESULT_BYTES {6}
#define {0}_ARGUMENT_TYPES {7}
#define {0}_RESULT_TYPES {8}
#define {0}_STATE_ARGUMENTS {9}
)";

constexpr const char *kDeclarations = R"(
#ifdef __cplusplus
extern "C" {{
#endif

/* The bytes of workspace that a call needs, or a negative status. */
int64_t {0}_workspace_bytes(const int64_t *extents, int64_t tape_capacity);

/* Writes the value of each ? in the results, in order. Returns a status. */
int32_t {0}_result_extents(const int64_t *extents, int64_t tape_capacity,
    int64_t *result_extents);

/* Returns a status. Arrays are dense and row-major, and no result may overlap an
   argument or another result, except that a state may be its own argument. The
   context may be null if there are no extents. Several threads may call at
   once, each with its own workspace and context. */
int32_t {0}_run(const void *const *arguments, void *const *results,
    void *workspace, hop_context *context);
{1}
#ifdef __cplusplus
}
#endif
)";

constexpr const char *kNamedRun = R"(
/* The same as {0}_run, with a parameter for each array. */
static inline int32_t {0}_run_named({1}
    void *workspace, hop_context *context) {{
  const void *const arguments[] = {2};
  void *const results[] = {3};
  return {0}_run(arguments, results, workspace, context);
}
)";

namespace {

/// An argument or a result.
struct Array {
  ShapedType type;
  /// The user's text.
  StringRef name;
  /// Such as `in_gain`: a C identifier that no other array has.
  std::string identifier;
};

} // namespace

/// `name` in small letters, digits and single underscores. With a prefix that
/// is no keyword, and no name that C or C++ reserves.
static std::string cleanName(StringRef name) {
  constexpr size_t kLongest = 48;
  std::string clean;
  for (char c : name) {
    if (llvm::isAlnum(c))
      clean += llvm::toLower(c);
    else if (!clean.empty() && clean.back() != '_')
      clean += '_';
  }
  return StringRef(clean).take_front(kLongest).rtrim('_').str();
}

static SmallVector<Array> nameArrays(StringRef prefix, TypeRange types,
                                     ArrayRef<std::string> names,
                                     StringRef library) {
  // No parameter may hide the function that NAME_run_named calls.
  llvm::StringSet<> taken{(library + "_run").str()};
  SmallVector<Array> arrays;
  for (auto [position, type, name] : llvm::enumerate(types, names)) {
    std::string clean = cleanName(name), number = std::to_string(position);
    std::string identifier = prefix.str() + (clean.empty() ? number : clean);
    while (!taken.insert(identifier).second)
      identifier += "_" + number;
    arrays.push_back({cast<ShapedType>(type), name, identifier});
  }
  return arrays;
}

/// Escapes all that could end a comment or a line, or make a trigraph.
static void quote(raw_ostream &os, StringRef text) {
  os << '"';
  for (char c : text) {
    if (llvm::isPrint(c) && !StringRef("*?\\\"").contains(c))
      os << c;
    else
      os << "\\x" << llvm::toHex(StringRef(&c, 1));
  }
  os << '"';
}

static StringRef getCName(ShapedType type) {
  return ::hop::detail::infoOf(*getDType(type.getElementType())).cName;
}

/// Not every compiler has `bool`, `_Float16` or `_Complex` without a header.
static StringRef getPointee(ShapedType type) {
  StringRef name = getCName(type);
  return name == "float" || name == "double" || name.ends_with("_t") ? name
                                                                     : "void";
}

/// Lines such as `arguments[2]  float[extents[0]][4][8]  "xs"`.
static void listArrays(raw_ostream &os, StringRef list, StringRef extents,
                       ArrayRef<Array> arrays,
                       ArrayRef<int64_t> stateArguments = {}) {
  int64_t position = 0;
  for (auto [number, array] : llvm::enumerate(arrays)) {
    os << llvm::formatv("     {0,-14} {1}",
                        llvm::formatv("{0}[{1}]", list, number).str(),
                        getCName(array.type));
    for (int64_t extent : array.type.getShape()) {
      if (ShapedType::isDynamic(extent))
        os << '[' << extents << '[' << position++ << "]]";
      else
        os << '[' << extent << ']';
    }
    if (!array.name.empty())
      quote(os << "  ", array.name);
    if (!stateArguments.empty() && stateArguments[number] >= 0)
      os << "  may be arguments[" << stateArguments[number] << "]";
    os << '\n';
  }
}

/// C has no empty array, so an empty list gives one zero.
static std::string writeInitializer(ArrayRef<std::string> items) {
  return items.empty() ? "{0}" : "{" + llvm::join(items, ", ") + "}";
}

static std::string writeNumbers(ArrayRef<int64_t> numbers) {
  return writeInitializer(llvm::map_to_vector(
      numbers, [](int64_t number) { return std::to_string(number); }));
}

static std::string writeBytes(ArrayRef<Array> arrays) {
  return writeNumbers(llvm::map_to_vector(arrays, [](const Array &array) {
    return array.type.hasStaticShape() ? countStaticBytes(array.type) : -1;
  }));
}

static std::string writeTypes(ArrayRef<Array> arrays) {
  return writeInitializer(llvm::map_to_vector(arrays, [](const Array &array) {
    return '"' + getCName(array.type).str() + '"';
  }));
}

static void defineNames(raw_ostream &os, StringRef prefix,
                        ArrayRef<Array> arrays) {
  for (auto [position, array] : llvm::enumerate(arrays)) {
    std::string macro = StringRef(array.identifier).upper();
    os << "#define " << prefix << '_' << macro << ' ' << position << '\n';
    if (array.type.hasStaticShape())
      os << "#define " << prefix << "_ELEMENTS_" << macro << ' '
         << array.type.getNumElements() << '\n';
  }
}

/// A state is one parameter, in the place of its argument.
static void defineNamedRun(raw_ostream &os, StringRef library,
                           ArrayRef<Array> arguments, ArrayRef<Array> results,
                           ArrayRef<int64_t> stateArguments) {
  std::string parameters;
  auto declare = [&](const Array &array, bool isWritten) {
    parameters += llvm::formatv("\n    {0}{1} *{2},", isWritten ? "" : "const ",
                                getPointee(array.type), array.identifier);
    return array.identifier;
  };
  SmallVector<std::string> inputs, outputs;
  for (auto [position, array] : llvm::enumerate(arguments))
    inputs.push_back(
        declare(array, llvm::is_contained(stateArguments, int64_t(position))));
  for (auto [array, argument] : llvm::zip(results, stateArguments))
    outputs.push_back(argument < 0 ? declare(array, true) : inputs[argument]);
  os << llvm::formatv(kNamedRun, library, parameters, writeInitializer(inputs),
                      writeInitializer(outputs));
}

std::string writeHeader(const LibrarySpec &spec) {
  const auto &[name, type, argumentNames, resultNames, states] = spec.signature;
  auto arguments = nameArrays("in_", type.getInputs(), argumentNames, name);
  auto results = nameArrays("out_", type.getResults(), resultNames, name);
  auto stateArguments = getStateArguments(states, results.size());
  std::string prefix = StringRef(name).upper();

  std::string header;
  llvm::raw_string_ostream os(header);
  os << "/* Generated by Hop for " << spec.summary << "\n   Link with -l"
     << name << ' ' << llvm::join(spec.libraries, " ") << ".\n\n";
  listArrays(os, "arguments", "extents", arguments);
  listArrays(os, "results", "result_extents", results, stateArguments);
  os << llvm::formatv("*/\n\n#ifndef HOP_LIBRARY_{0}_H\n"
                      "#define HOP_LIBRARY_{0}_H\n\n",
                      name)
     << StringRef(hopConventionBegin, hopConventionEnd - hopConventionBegin)
     << llvm::formatv(kCounts, prefix, arguments.size(), results.size(),
                      countExtents(type.getInputs()),
                      countExtents(type.getResults()), writeBytes(arguments),
                      writeBytes(results), writeTypes(arguments),
                      writeTypes(results), writeNumbers(stateArguments))
     << "\n/* The position of each array, and its number of elements. */\n";
  defineNames(os, prefix, arguments);
  defineNames(os, prefix, results);
  if (std::optional<int64_t> workspaceBytes = findWorkspaceBytes(spec))
    os << "\n/* What every call needs. */\n#define " << prefix
       << "_WORKSPACE_BYTES " << *workspaceBytes << '\n';
  os << llvm::formatv(kDeclarations, name, spec.declarations);
  defineNamedRun(os, name, arguments, results, stateArguments);
  os << "\n#endif /* HOP_LIBRARY_" << name << "_H */\n";
  return header;
}

} // namespace mlir::hop
