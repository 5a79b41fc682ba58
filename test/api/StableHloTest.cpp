//===- StableHloTest.cpp - Custom calls, and text that is wrong -----------===//

#include "hop/stablehlo.h"
#include "hop/hop.h"

#include <gmock/gmock.h>

namespace hop {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// `@main` takes %x, %s and %i, and returns %r. `!v` is the type of %x.
std::string program(const std::string &body, const std::string &rest = "") {
  return "!v = tensor<4xf32>\n!s = tensor<f32>\n!i = tensor<i32>\n"
         "func.func @main(%x: !v, %s: !s, %i: !i) -> !v {\n" +
         body + "\nreturn %r : !v\n}\n" + rest;
}

void expectRefusal(const std::string &text, const std::string &message) {
  EXPECT_THAT([&] { stablehlo::parse(text); },
              ThrowsMessage<Error>(HasSubstr(message)))
      << text.substr(0, 1000);
}

TEST(StableHlo, RunsACustomCallOnTheHost) {
  std::string text = program(R"(%r = "stablehlo.custom_call"(%x) {
      call_target_name = "scale", backend_config = {by = 3 : ui64, as = "f32"}
    } : (!v) -> !v)");
  auto find = [](const stablehlo::CustomCall &call) -> HostFunction {
    EXPECT_EQ(call.target, "scale");
    EXPECT_EQ(call.config.at("as"), "f32");
    EXPECT_EQ(call.resultTypes, std::vector{f32({4})});
    return
        [by = std::stof(call.config.at("by"))](const std::vector<Array> &in) {
          Array scaled = in[0].clone();
          for (float &element : scaled.mutableValues<float>())
            element *= by;
          return std::vector{scaled};
        };
  };
  Executable scale = compile(stablehlo::parse(text, {.findHostFunction = find}),
                             Target::interpreter());
  std::vector<Array> results = scale.call(
      {Array::of<float>({1, 2, 3, 4}), Array::scalar(0.0F), Array::scalar(0)});
  EXPECT_THAT(results[0].values<float>(), testing::ElementsAre(3, 6, 9, 12));
  expectRefusal(text, "the custom call @scale, at <text>:5:6");
}

TEST(StableHlo, RefusesMalformedOps) {
  const std::pair<std::string, std::string> cases[] = {
      {R"("stablehlo.add"(%x) : (!v) -> !v)",
       "<text>:5:6: stablehlo.add: expected 2 operands, but got 1"},
      {R"("stablehlo.add"(%x, %s) : (!v, !s) -> !v)", "operands of one type"},
      {R"("stablehlo.negate"(%s) : (!s) -> !v)",
       "declares result 0 as tensor<4xf32>, but it is tensor<f32>"},
      {R"("stablehlo.negate"(%r) : (!v) -> !v)", "where it is not defined"},
      {R"("stablehlo.xor"(%x, %x) : (!v, !v) -> !v)", "expected integers"},
      {R"("stablehlo.constant"() {value = dense<1.0> : !s} : () -> !v)",
       "expected a value of the form"},
      {R"("stablehlo.constant"() {value = dense_resource<gone> : !v} : () -> !v)",
       "leaves out the elements"},
      {R"("stablehlo.reverse"(%x) : (!v) -> !v)", "'dimensions' is missing"},
      {R"("stablehlo.reverse"(%x) {dimensions = [0, 0]} : (!v) -> !v)",
       "distinct axes"},
      {R"("stablehlo.slice"(%x) {start_indices = [1], limit_indices = [5],
          strides = [1]} : (!v) -> !v)",
       "cannot take the elements from [1] to [5]"},
      {R"("stablehlo.dot_general"(%x, %s) {dot_dimension_numbers =
          #stablehlo.dot<lhs_batching = [0]>} : (!v, !s) -> !v)",
       "lists of integers with the names"},
      {R"("stablehlo.while"(%x) : (!v) -> !v)", "expected at least 2 regions"},
      {R"("stablehlo.case"(%i) ({}) : (!i) -> !v)", "one block that ends in"},
      {R"("stablehlo.all_gather"(%x) {replica_groups = dense<[[0, 1]]> :
          tensor<1x2xi64>} : (!v) -> !v)",
       "for several devices"},
      {"call @main(%x, %s, %i) : (!v, !s, !i) -> !v", "@main is recursive"},
      {R"("stablehlo.reduce"(%x, %s) ({
          %own = "stablehlo.return"(%own) : (index) -> index
          }) {dimensions = [0]} : (!v, !s) -> !v)",
       "the type index"},
      {R"("chlo.top_k"(%x) {k = -9223372036854775808} : (!v) -> !v)", "extent"},
      {R"("stablehlo.batch_norm_inference"(%x, %x, %x, %s, %x) {
          epsilon = 1.0, feature_index = 0} : (!v, !v, !v, !s, !v) -> !v)",
       "a number for each feature"},
      {"call @absent() : () -> !v", "no function @absent"},
  };
  for (const auto &[op, message] : cases)
    expectRefusal(program("%r = " + op), message);
}

TEST(StableHlo, ACallRefusesToStretchADynamicExtent) {
  Executable stretch = compile(stablehlo::parse(R"(!v = tensor<?xf32>
    func.func @main(%x: !v, %like: !v) -> !v {
      %n = "stablehlo.get_dimension_size"(%like) {dimension = 0}
          : (!v) -> tensor<i32>
      %y = "stablehlo.dynamic_broadcast_in_dim"(%x, %n)
          {broadcast_dimensions = [0]} : (!v, tensor<i32>) -> !v
      return %y : !v
    })"),
                               Target::interpreter());
  Array one = Array::of<float>({1}), two = Array::of<float>({1, 2});
  EXPECT_THAT(stretch.call({two, two})[0].values<float>(),
              testing::ElementsAre(1, 2));
  EXPECT_THROW(stretch.call({one, two}), Error);
}

/// Each of `depth` functions calls the next `width` times.
std::string nestedCalls(int depth, int width) {
  auto name = [](int level) { return "@f" + std::to_string(level); };
  std::string functions;
  for (int level = 0; level <= depth; ++level) {
    functions += "func.func private " + name(level) + "(%x: !v) -> !v {\n";
    for (int call = 0; call < width && level < depth; ++call)
      functions += "call " + name(level + 1) + "(%x) : (!v) -> !v\n";
    functions += "return %x : !v\n}\n";
  }
  return program("%r = call @f0(%x) : (!v) -> !v", functions);
}

TEST(StableHlo, LimitsCalls) {
  EXPECT_EQ(stablehlo::parse(nestedCalls(198, 1)).resultTypes(),
            std::vector{f32({4})});
  expectRefusal(nestedCalls(199, 1), "nested more than 200 deep");
  expectRefusal(nestedCalls(100, 2), "more than 1000000 ops");
}

TEST(StableHlo, AMentionLoosensNothingInHopsOwnIR) {
  std::string text = program(R"(// Once a "stablehlo.negate".
      %r = "other.negate"(%x) : (!v) -> !v)");
  EXPECT_THAT([&] { parse(text); },
              ThrowsMessage<Error>(HasSubstr("unregistered dialect")));
}

} // namespace
} // namespace hop
