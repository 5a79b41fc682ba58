//===- StructureTest.cpp - Making and rearranging tensors -----------------===//

#include "test/support/TargetTest.h"

namespace hop::test {

/// Runs a test's function with the first extent static, and then as a `?`.
class StructureOps : public TargetTest {
public:
  template <typename Body>
  static void check(const Body &body, const Array &x, const Arrays &want) {
    Type varying = x.type();
    varying.shape.front() = dynamic;
    for (const Type &type : {x.type(), varying}) {
      SCOPED_TRACE(type);
      Function function = trace(body, type);
      EXPECT_THAT(run(function, {x}), areClose(want));
      checkGradients(function, {x});
    }
  }

  Array matrix = reals({1, 2, 3, 4, 5, 6}, {3, 2});
};
HOP_RUN_ON_ALL_TARGETS(StructureOps);

TEST_P(StructureOps, Creates) {
  auto create = [](In x) {
    Extent n = x.extent(0);
    return Tensors{zeros({n, 1}), ones({}, DType::I32), full({n}, x[0]),
                   onesLike(x),   fullLike(x > 0, 3),   eye(n),
                   arange(n),     arange(5, -2, -3),    arange(2, 2),
                   asTensor(n)};
  };
  check(create, reals({7, 8}),
        {reals({0, 0}, {2, 1}), Array::scalar(1), reals({7, 7}), reals({1, 1}),
         Array::of<bool>({true, true}), reals({1, 0, 0, 1}, {2, 2}),
         integers({0, 1}), integers({5, 2, -1}), integers({}), integer(2)});
}

TEST_P(StructureOps, ChangesShapes) {
  auto change = [](In x) {
    return Tensors{reshape(x, {-1, 2, 1}),
                   reshape(x, {1, x.extent(0), -1}),
                   transpose(x),
                   moveAxis(expandDims(x, -1), 0, 2),
                   squeeze(expandDims(x, 0)),
                   broadcastTo(x[{Slice{}, Slice{1}}], {1, x.extent(0), 2})};
  };
  check(change, matrix,
        {reals({1, 2, 3, 4, 5, 6}, {3, 2, 1}),
         reals({1, 2, 3, 4, 5, 6}, {1, 3, 2}),
         reals({1, 3, 5, 2, 4, 6}, {2, 3}),
         reals({1, 3, 5, 2, 4, 6}, {2, 1, 3}), matrix,
         reals({2, 2, 4, 4, 6, 6}, {1, 3, 2})});
}

TEST_P(StructureOps, FlipsAndRolls) {
  auto move = [](In x) {
    return Tensors{flip(x),        flip(x, 1),    roll(x, 1, 0),
                   roll(x, -4, 0), roll(x, 2, 1), roll(x, argmax(x[0]), 1)};
  };
  Array swapped = reals({2, 1, 4, 3, 6, 5}, {3, 2});
  check(move, matrix,
        {reals({6, 5, 4, 3, 2, 1}, {3, 2}), swapped,
         reals({5, 6, 1, 2, 3, 4}, {3, 2}), reals({3, 4, 5, 6, 1, 2}, {3, 2}),
         matrix, swapped});
  EXPECT_THAT(evaluate([](In x) { return roll(x, 1); }, matrix),
              areClose({reals({6, 1, 2, 3, 4, 5}, {3, 2})}));
}

TEST_P(StructureOps, JoinsAndCuts) {
  auto join = [](In x) {
    auto [left, right] = split<2>(x, -1);
    Tensors rows = splitAt(left, {1, -1});
    return Tensors{concatenate({right, left}, 1),
                   concatenate({rows[2], ones({1, 1}), rows[0]}),
                   stack({rows[1], -rows[1]}, -1),
                   pad(left, {{1, 0}, {0, 1}}, x[{2, 1}])};
  };
  check(join, matrix,
        {reals({2, 1, 4, 3, 6, 5}, {3, 2}), reals({5, 1, 1}, {3, 1}),
         reals({3, -3}, {1, 1, 2}), reals({6, 6, 1, 6, 3, 6, 5, 6}, {4, 2})});
}

TEST(StructureOpsTest, RefusesShapesThatDoNotFit) {
  auto on = [](const auto &body) { return tracing(body, f32({dynamic, 6})); };
  EXPECT_THAT(on([](In x) { return reshape(x, {-1}); }),
              failsWith("tensor<?x6xf32> the shape [-1]", "merged"));
  EXPECT_THAT(on([](In x) { return reshape(x[0], {4, -1}); }),
              failsWith("tensor<6xf32> the shape [4, -1]"));
  EXPECT_THAT(on([](In x) { return reshape(x, {-1, -1}); }),
              failsWith("only one"));
  EXPECT_THAT(on([](In x) { return broadcastTo(x, {6}); }),
              failsWith("to the shape [6]"));
  EXPECT_THAT(on([](In x) { return zeros(x.shape()); }),
              failsWith("x.extent(axis)"));
  EXPECT_THAT(on([](In x) { return transpose(x, {0}); }), failsWith("all 2"));
  EXPECT_THAT(on([](In x) { return squeeze(x, 1); }), failsWith("extent 1"));
  EXPECT_THAT(on([](In x) { return concatenate({x, x[0]}); }),
              failsWith("tensor<?x6xf32> and tensor<6xf32>"));
  EXPECT_THAT(on([](In x) { return stack({x, x[0]}); }),
              failsWith("one shape"));
  EXPECT_THAT(on([](In) { return stack({}); }), failsWith("at least one"));
  EXPECT_THAT(on([](In x) { return split(x, 4, 1); }), failsWith("4 equal"));
  EXPECT_THAT(on([](In x) { return pad(x, {{-1, 0}}); }),
              failsWith("negative"));
  EXPECT_THAT(on([](In x) { return roll(x, 0.5, 1); }), failsWith("integer"));
  EXPECT_THAT(on([](In) { return arange(0, 5, 0); }), failsWith("step"));
}

} // namespace hop::test
