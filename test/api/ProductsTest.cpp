//===- ProductsTest.cpp - matmul, einsum and convolution ------------------===//

#include "test/support/TargetTest.h"

#include <map>

namespace hop::test {

/// Calls `visit` with each position in `shape`, in row-major order.
static void forEachPosition(const Shape &shape,
                            const std::function<void(const Shape &)> &visit,
                            Shape position = {}) {
  if (position.size() == shape.size())
    return visit(position);
  int64_t extent = shape[position.size()];
  for (position.push_back(0); position.back() < extent; ++position.back())
    forEachPosition(shape, visit, position);
}

static int64_t offsetOf(const Shape &position, const Shape &shape) {
  int64_t offset = 0;
  for (size_t i = 0; i < shape.size(); ++i)
    offset = offset * shape[i] + position[i];
  return offset;
}

static double elementAt(const Array &array, const Shape &position) {
  return array.values<double>()[offsetOf(position, array.shape())];
}

/// The labels of an einsum, which come from "bijk".
struct Contraction {
  std::vector<std::string> inputs;
  std::string output;

  static Shape pick(const std::string &labels, const Shape &forEachLabel) {
    Shape picked;
    for (char label : labels)
      picked.push_back(forEachLabel[std::string_view("bijk").find(label)]);
    return picked;
  }

  std::vector<Type> types(const Shape &extents) const {
    std::vector<Type> types;
    types.reserve(inputs.size());
    for (const std::string &labels : inputs)
      types.push_back(f64(pick(labels, extents)));
    return types;
  }

  /// The sum of products, as a plain loop.
  Array evaluate(const Arrays &operands, Shape extents) const {
    std::string used;
    for (const std::string &labels : inputs)
      used += labels;
    for (size_t i = 0; i < extents.size(); ++i)
      extents[i] = used.find("bijk"[i]) == std::string::npos ? 1 : extents[i];
    Array result = Array::zeros(f64(pick(output, extents)));
    forEachPosition(extents, [&](const Shape &position) {
      double product = 1;
      for (size_t i = 0; i < inputs.size(); ++i)
        product *= elementAt(operands[i], pick(inputs[i], position));
      result.mutableValues<double>()[offsetOf(pick(output, position),
                                              result.shape())] += product;
    });
    return result;
  }
};

class ProductOps : public TargetTest {
public:
  /// Checks `body` with static extents, and with `b` and `j` as `?`.
  static void check(const flat::Body &body, const Contraction &meaning) {
    Shape extents{2, 3, 4, 5};
    Arrays operands = randomArrays(meaning.types(extents));
    for (const Shape &traced : {extents, Shape{dynamic, 3, dynamic, 5}})
      EXPECT_THAT(run(flat::trace(body, meaning.types(traced)), operands),
                  areClose({meaning.evaluate(operands, extents)}));
    checkGradients(flat::trace(body, typesOf(operands)), operands);
  }

  static void checkEinsum(const char *formula, const Contraction &meaning) {
    SCOPED_TRACE(formula);
    check([&](const Tensors &x) { return Tensors{einsum(formula, x)}; },
          meaning);
  }
};
HOP_RUN_ON_ALL_TARGETS(ProductOps);

TEST_P(ProductOps, MatmulTakesVectorsAndBatches) {
  auto multiply = [](const Tensors &x) { return Tensors{matmul(x[0], x[1])}; };
  check(multiply, {{"j", "j"}, ""});
  check(multiply, {{"j", "bjk"}, "bk"});
  check(multiply, {{"bij", "j"}, "bi"});
  check(multiply, {{"ij", "bjk"}, "bik"});
  check([](const Tensors &x) { return Tensors{outer(x[0], x[1])}; },
        {{"i", "j"}, "ij"});
}

TEST_P(ProductOps, EinsumOfOneOperand) {
  checkEinsum("jbi", {{"jbi"}, "bij"});
  checkEinsum("jij->ij", {{"jij"}, "ij"});
  checkEinsum("ii", {{"ii"}, ""});
}

TEST_P(ProductOps, EinsumOfSeveralOperands) {
  checkEinsum("bij, bjk -> kbi", {{"bij", "bjk"}, "kbi"});
  checkEinsum("bji,kjb", {{"bji", "kjb"}, "ik"});
  checkEinsum("...k,...k->...", {{"bik", "ik"}, "bi"});
  checkEinsum("bi,jk->ij", {{"bi", "jk"}, "ij"});
  checkEinsum("ij,bjk,k->bi", {{"ij", "bjk", "k"}, "bi"});
}

/// conv2d as a plain loop. Each option has an entry for each axis.
static Array convolve(const Array &x, const Array &kernel,
                      const ConvOptions &options) {
  Shape shape{x.shape()[0], kernel.shape()[0]};
  for (int i : {0, 1}) {
    int64_t room = x.shape()[i + 2] + options.padding[i].before +
                   options.padding[i].after - 1 -
                   (kernel.shape()[i + 2] - 1) * options.dilation[i];
    shape.push_back(room / options.stride[i] + 1);
  }
  Array result = Array::zeros(f64(shape));
  Shape filter(kernel.shape().begin() + 1, kernel.shape().end());
  forEachPosition(shape, [&](const Shape &out) {
    forEachPosition(filter, [&](const Shape &tap) {
      int64_t group = out[1] / (shape[1] / options.groups);
      Shape in{out[0], group * filter[0] + tap[0]};
      for (int i : {0, 1}) {
        in.push_back(out[i + 2] * options.stride[i] -
                     options.padding[i].before +
                     tap[i + 1] * options.dilation[i]);
        if (in.back() < 0 || in.back() >= x.shape()[i + 2])
          return;
      }
      result.mutableValues<double>()[offsetOf(out, shape)] +=
          elementAt(x, in) *
          elementAt(kernel, {out[1], tap[0], tap[1], tap[2]});
    });
  });
  return result;
}

TEST_P(ProductOps, Conv2dMatchesAPlainLoop) {
  ConvOptions options{.stride = {2, 1},
                      .padding = {{1, 2}, {0, 1}},
                      .dilation = {1, 2},
                      .groups = 2};
  auto body = [&](In x, In kernel) { return conv2d(x, kernel, options); };
  Array x = randomArray(f64({2, 4, 5, 4}), 1),
        kernel = randomArray(f64({6, 2, 3, 2}), 2);
  EXPECT_THAT(evaluate(body, x, kernel),
              areClose({convolve(x, kernel, options)}));
  checkGradients(body, x, kernel);
}

TEST_P(ProductOps, Conv1dTakesAnyLength) {
  auto body = [](In x, In kernel) {
    return conv1d(x, kernel, {.stride = {2}, .padding = {{.before = 2}}});
  };
  Function function = trace(body, f64({dynamic, 1, dynamic}), f64({1, 1, 3}));
  Arrays arguments{reals({1, 2, 3, 4, 5}, {1, 1, 5}),
                   reals({100, 10, 1}, {1, 1, 3})};
  EXPECT_THAT(run(function, arguments),
              areClose({reals({1, 123, 345}, {1, 1, 3})}));
  checkGradients(function, arguments);
}

TEST(ProductOpsTest, RefusesOperandsThatDoNotFit) {
  EXPECT_THAT(tracing(matmul, f32({2, 3}), f32({2, 3})),
              failsWith("tensor<2x3xf32> by tensor<2x3xf32>", "columns"));
  EXPECT_THAT(tracing(matmul, f32(), f32({2})), failsWith("use *"));
  EXPECT_THAT(tracing(matmul, f32({2, 1, 1}), f32({3, 1, 1})),
              failsWith("do not broadcast"));

  for (const auto &[formula, cause] : std::map<std::string, std::string>{
           {"ij", "1 operand, but got 2"},
           {"i,jk", "2 axes of operand 0"},
           {"ij,jk", "'j' has the extents [3, 2]"},
           {"i1,jk", "expected letters"},
           {"ij,ij->k", "no operand has"},
           {"ij,ij->ii", "twice"}})
    EXPECT_THAT(tracing([formula](In x) { return einsum(formula, {x, x}); },
                        f32({2, 3})),
                failsWith(cause));

  auto convolveWith = [](const ConvOptions &options, const Type &input) {
    return tracing([=](In x, In k) { return conv1d(x, k, options); }, input,
                   f32({4, 2, 3}));
  };
  Type fits = f32({1, 2, 5});
  EXPECT_THAT(convolveWith({}, f32({2, 5})), failsWith("rank 3"));
  EXPECT_THAT(convolveWith({}, f32({1, 3, 5})), failsWith("2 channels"));
  EXPECT_THAT(convolveWith({.groups = 3}, fits), failsWith("among 3 groups"));
  EXPECT_THAT(convolveWith({.stride = {0}}, fits), failsWith("positive"));
  EXPECT_THAT(convolveWith({.stride = {1, 1}}, fits), failsWith("one entry"));
  EXPECT_THAT(convolveWith({.dilation = {3}}, fits),
              failsWith("spans 7", "only 5"));
}

} // namespace hop::test
