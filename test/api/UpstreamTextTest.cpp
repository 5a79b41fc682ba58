//===- UpstreamTextTest.cpp - Text that crashes upstream's own reader -----===//

#include "hop/hop.h"

#include <gtest/gtest.h>

namespace {

using Types = std::vector<std::string>;

const std::string kMatrix = "tensor<2x2xf32>", kBools = "tensor<2x2xi1>";

/// A function of one linalg op, whose output has the last of `types`.
std::string program(const std::string &op, const Types &types,
                    std::string tail = "") {
  std::string arguments, names, inputs;
  const std::string &out = types.back();
  for (size_t i = 0; i + 1 < types.size(); ++i) {
    std::string name = "%a" + std::to_string(i), comma = i ? ", " : "";
    arguments += name + ": " + types[i] + ", ";
    names += comma + name;
    inputs += comma + types[i];
  }
  if (tail.empty() && !op.starts_with("map"))
    tail = "-> " + out;
  return R"(!bool = i1
            !unranked = tensor<*xf32>
            #tanh = #linalg<elementwise_kind<tanh>>
            func.func @main()" +
         arguments + "%out: " + out + ") -> (" + out + ") { %r = linalg." + op +
         " ins(" + names + " : " + inputs + ") outs(%out : " + out + ") " +
         tail + " return %r : " + out + " }";
}

std::string elementwise(const std::string &kind) {
  return "elementwise kind = #linalg.elementwise_kind<" + kind + ">";
}

/// Empty if `text` is accepted.
std::string findError(const std::string &text) {
  try {
    hop::parse(text);
    return "";
  } catch (const hop::Error &error) {
    return error.what();
  }
}

TEST(UpstreamText, TheErrorNamesTheCause) {
  const std::string none = "affine_map<(i, j, k) -> ()>";
  const std::string huge = "tensor<4611686018427387904xf32> return }";
  const std::pair<std::string, std::string> cases[] = {
      {program(elementwise("tanh"), Types(2, kBools)), "cannot apply 'tanh'"},
      {program("elementwise kind = #tanh", Types(2, "tensor<2x!bool>")),
       "cannot apply 'tanh'"},
      {program("batch_matmul", Types(3, "tensor<2x2x2xindex>")),
       "expects ranked tensors of floats"},
      {program("map { math.exp }", {"f32", kMatrix}), "expects ranked tensors"},
      {program("transpose", Types(2, kMatrix), "permutation = [0,]"),
       "expects a list of integers"},
      {program("exp <1>", Types(2, kMatrix)), "properties as a dictionary"},
      {program("matmul indexing_maps = []", Types(3, kMatrix)),
       "one indexing map for each operand"},
      {program("exp {linalg.memoized_indexing_maps = [1, 2]}",
               Types(2, kMatrix)),
       "one indexing map for each operand"},
      {program("matmul indexing_maps = [" + none + "," + none + "," + none +
                   "]",
               Types(3, "tensor<f32>")),
       "to have a result"},
      {R"(!t = tensor<0xf32>
          func.func @main(%x: !t) { tensor.concat dim(-1) %x : (!t) -> !t return })",
       "not negative"},
      {R"("affine.dma_wait"() : () -> ())", "is not supported"},
      {R"(!t = tensor<2x2xf32>
          func.func @main(%x: tensor<4xf32>, %y: !t) {
            linalg.pack %x inner_dims_pos = [0] inner_tiles = [-9223372036854775808]
              into %y : tensor<4xf32> -> !t
            return })",
       "than its attributes refer to"},
      {"func.func @main(%x: f32) { tensor.from_elements %x : " + huge,
       "fewer operands"},
      {R"(func.func @main() { "tensor.from_elements"() : () -> )" + huge,
       "fewer operands"}};
  for (const auto &[text, cause] : cases)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, findError(text)) << text;
}

TEST(UpstreamText, NoTypeOfOperandCrashes) {
  const Types types = {kMatrix,
                       kBools,
                       "tensor<2x2xi32>",
                       "tensor<2x2xindex>",
                       "tensor<2x2xcomplex<f32>>",
                       "tensor<2x2xvector<2xf32>>",
                       "tensor<2x2x!bool>",
                       "!unranked",
                       "f32",
                       "none"};
  const std::pair<std::string, size_t> ops[] = {
      {elementwise("abs"), 2},
      {elementwise("add"), 3},
      {elementwise("sub"), 3},
      {elementwise("div"), 3},
      {elementwise("div_unsigned"), 3},
      {elementwise("max_signed"), 3},
      {elementwise("min_unsigned"), 3},
      {elementwise("powf"), 3},
      {elementwise("select"), 4},
      {"map { arith.addf }", 3},
      {"matmul", 3}};
  for (const auto &[op, numOperands] : ops) {
    size_t accepted = 0;
    for (const std::string &type : types) {
      for (const std::string &first : {type, kMatrix, kBools}) {
        Types operands(numOperands, type);
        operands.front() = first;
        accepted += findError(program(op, operands)).empty();
      }
    }
    EXPECT_GT(accepted, 0u) << op;
  }
}

} // namespace
