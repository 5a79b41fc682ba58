//===- Advice.cpp - The options that may mend an import -------------------===//

#include "lib/import/onnx/Advice.h"
#include "api/Messages.h"
#include "lib/import/onnx/ShapeArithmetic.h"
#include "llvm/ADT/StringExtras.h"

namespace hop::onnx {

/// `option NAME=VALUE`, which a shell passes on whatever the name holds.
static std::string writeFlag(std::string_view option, const std::string &name,
                             const std::string &value) {
  std::string quoted = quote(name);
  std::string word = quoted.substr(1, quoted.size() - 2) + "=" + value;
  if (llvm::all_of(word, [](char c) {
        return llvm::isAlnum(c) || llvm::StringRef("_./:,=-").contains(c);
      }))
    return text(option, ' ', word);
  return text(option, " '", llvm::join(llvm::split(word, '\''), R"('\'')"),
              "'");
}

static std::string writeValueFlags(const Names &inputs) {
  Names flags;
  for (const std::string &name : inputs)
    flags.push_back(writeFlag("--value", name, "VALUE"));
  return llvm::join(flags, " ") + " (`values` in Python and C++).";
}

std::string adviseOnValues(const Names &inputs) {
  return text("\nFix the value of ",
              llvm::join(llvm::map_range(inputs, quote), " and "),
              " with hopc's ", writeValueFlags(inputs));
}

std::string adviseOnFrames(const Signature &signature) {
  Names inputs;
  for (const auto &[name, type, role, nextState] : signature) {
    if (role == Role::Frames &&
        mayHoldShape({type.dtype, {type.shape.begin() + 1, type.shape.end()}}))
      inputs.push_back(name);
  }
  if (inputs.empty())
    return "";
  return "\nAn input that decides a shape must be the same for all frames. "
         "Pass it without their axis, or fix it with hopc's " +
         writeValueFlags(inputs);
}

std::string adviseOnExtents(const Signature &signature) {
  Names flags;
  for (const auto &[name, type, role, nextState] : signature) {
    auto frame = llvm::drop_begin(type.shape, role == Role::Frames ? 1 : 0);
    if (!llvm::is_contained(frame, dynamic))
      continue;
    Names extents;
    for (int64_t extent : type.shape)
      extents.push_back(extent == dynamic ? "N" : text(extent));
    flags.push_back(writeFlag("--shape", name, llvm::join(extents, ",")));
  }
  if (flags.empty())
    return "";
  return text("\nIt may help to fix the open extents with hopc's ",
              llvm::join(flags, " "),
              " (`shapes` in Python and C++). Each N is a number, or a ? to "
              "leave it open.");
}

} // namespace hop::onnx
