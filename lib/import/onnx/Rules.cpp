//===- Rules.cpp - The rule of each ONNX op -------------------------------===//

#include "lib/import/onnx/Rules.h"
#include "hop/ops.h"
#include "llvm/ADT/StringMap.h"

namespace hop::onnx {

static Array readConstant(const Node &node) {
  if (node.hasAttribute("value_int"))
    return Array::scalar(node.getInt("value_int"));
  if (node.hasAttribute("value_ints"))
    return Array::of(node.getInts("value_ints"));
  if (node.hasAttribute("value_float"))
    return Array::scalar(node.getFloat("value_float")).astype(DType::F32);
  if (node.hasAttribute("value_floats"))
    return Array::of(node.getFloats("value_floats")).astype(DType::F32);
  return node.getTensor(node.hasAttribute("sparse_value") ? "sparse_value"
                                                          : "value");
}

static Results traceConstant(const Node &node) {
  return detail::sharedConstant(readConstant(node), {});
}

static llvm::StringMap<Rule> gatherRules() {
  std::vector<Rule> rules = {
      {"Constant", traceConstant, 1}, {"GRU", traceGru},   {"If", traceIf, 1},
      {"Loop", traceLoop, 1},         {"LSTM", traceLstm}, {"RNN", traceRnn},
      {"Scan", traceScan, 8},
  };
  llvm::append_range(rules, ordinaryRules());
  llvm::StringMap<Rule> byOp;
  for (const Rule &rule : rules)
    byOp[rule.op] = rule;
  return byOp;
}

const Rule *findRule(std::string_view op) {
  static const llvm::StringMap<Rule> rules = gatherRules();
  auto rule = rules.find(op);
  return rule == rules.end() ? nullptr : &rule->second;
}

} // namespace hop::onnx
