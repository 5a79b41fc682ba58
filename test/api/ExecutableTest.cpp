//===- ExecutableTest.cpp - Parsing, compiling and calling ----------------===//

#include "test/support/TargetTest.h"

#include <Eigen/Core>
#include <thread>

namespace hop::test {

static Function addRows() {
  return parse(R"(
    !rows = tensor<?x2xf64>
    func.func @main(%a: !rows, %b: !rows) -> !rows {
      %sum = arith.addf %a, %b : !rows
      return %sum : !rows
    })");
}

static Function identity(const Type &type) {
  std::string name = toString(type);
  return parse("func.func @main(%x: " + name + ") -> " + name +
               " { return %x : " + name + " }");
}

static Function countToThreeAtMost() {
  return parse(R"(
    !count = tensor<i64>
    func.func @main(%n: !count) -> !count {
      %zero = arith.constant dense<0> : !count
      %one = arith.constant dense<1> : !count
      %r = hop.while_loop carry(%i = %zero) max_trips(3) : (!count) -> !count {
        %go = arith.cmpi slt, %i, %n : !count
        hop.yield %go : tensor<i1>
      } do {
        %next = arith.addi %i, %one : !count
        hop.yield %next : !count
      }
      return %r : !count
    })");
}

TEST(ParseTest, ReadsWhatAFunctionPrints) {
  Function function = loadProgram("tanh_rnn");
  EXPECT_EQ(function.argumentTypes().back(), f32({dynamic, 4, 8}));
  EXPECT_THAT(function.str(), testing::HasSubstr("hop.scan"));
  EXPECT_EQ(parse(function.str()).str(), function.str());
}

TEST(ParseTest, NamesThePlaceOfAMistake) {
  EXPECT_THAT([] { parse("\nfunc.func @main() { oops }", "", "my.mlir"); },
              failsWith("my.mlir:2:", "oops"));
  EXPECT_THAT([] { parse(addRows().str(), "other"); }, failsWith("other"));
  EXPECT_THAT([] { parseFile("/no/such.mlir"); },
              failsWith("cannot read /no/such.mlir"));
  EXPECT_THAT([] { Target::named("tpu"); }, failsWith("'tpu'", "cpu, cuda"));
}

HOP_TARGET_SUITE(Call);

TEST_P(Call, ServesEveryExtent) {
  Executable add = compile(addRows());
  for (int64_t rows : {2, 0, 1, 300, 2}) {
    Array ones = reals(std::vector(2 * rows, 1.0), {rows, 2});
    EXPECT_THAT(run(add, {ones, ones}),
                areClose({reals(std::vector(2 * rows, 2.0), {rows, 2})}));
  }
}

TEST_P(Call, TakesSpansAndVectors) {
  std::vector<double> values{1, 2, 3, 4};
  auto [sum] = compile(addRows()).call<1>(values, std::span(values));
  EXPECT_THAT(sum, isClose(reals({2, 4, 6, 8}, {2, 2})));
}

TEST_P(Call, TakesEigenDataInAnyLayout) {
  Eigen::Matrix<double, 3, 3, Eigen::RowMajor> byRow;
  byRow << 1, 2, 3, 4, 5, 6, 7, 8, 9;
  Eigen::MatrixXd byColumn = byRow.leftCols(2);
  auto [sum] = compile(addRows()).call<1>(byRow.rightCols(2), byColumn);
  EXPECT_THAT(sum, isClose(reals({3, 5, 9, 11, 15, 17}, {3, 2})));

  Executable vector = compile(identity(f64({dynamic})));
  EXPECT_THAT(vector.call<1>(byRow.col(1))[0], isClose(reals({2, 5, 8})));
  EXPECT_THAT(vector.call<1>(byColumn.row(1))[0], isClose(reals({4, 5})));
  EXPECT_THAT(compile(identity(f64({dynamic, 1, 2}))).call<1>(byColumn)[0],
              isClose(reals({1, 2, 4, 5, 7, 8}, {3, 1, 2})));
}

TEST_P(Call, ConvertsNumbersThatFit) {
  Executable takesFloat = compile(identity(f32())),
             takesInteger = compile(identity(i32()));
  EXPECT_EQ(takesFloat.call<1>(2)[0].item<float>(), 2);
  EXPECT_EQ(takesInteger.call<1>(-7L)[0].item<int32_t>(), -7);
  EXPECT_THAT([&] { takesInteger.call<1>(1.5); },
              failsWith("tensor<i32>", "the number 1.5"));
  EXPECT_THAT([&] { takesInteger.call<1>(1L << 40); }, failsWith("i32"));
  EXPECT_THAT([&] { takesFloat.call<1>(true); }, failsWith("the bool true"));
}

TEST_P(Call, MayReplaceItsOwnArgument) {
  Executable add = compile(addRows());
  std::array state{reals({1, 2}, {1, 2})};
  add.call(std::array<Argument, 2>{state[0], state[0]}, state);
  EXPECT_THAT(state[0], isClose(reals({2, 4}, {1, 2})));
}

TEST_P(Call, RefusesArgumentsThatDoNotFit) {
  Executable add = compile(addRows());
  Array good = Array::zeros(f64({3, 2}));
  EXPECT_THAT([&] { add.call<1>(good); },
              failsWith("expected 2 arguments, but got 1"));
  EXPECT_THAT([&] { add.call<2>(good, good); },
              failsWith("has 1 result", "asks for 2"));
  EXPECT_THAT([&] { add.call<1>(good, Array::zeros(f32({3, 2}))); },
              failsWith("argument 1: expected tensor<?x2xf64>, but got "
                        "tensor<3x2xf32>"));
  EXPECT_THAT([&] { add.call<1>(Array::zeros(f64({2, 3})), good); },
              failsWith("argument 0", "tensor<2x3xf64>"));
  EXPECT_THAT([&] { add.call<1>(good, std::vector<double>(5)); },
              failsWith("5 elements of f64"));
  EXPECT_THAT([&] { add.call<1>(good, Eigen::MatrixXd(2, 3)); },
              failsWith("tensor<2x3xf64>"));
  EXPECT_THAT([&] { add.call<1>(good, Array::zeros(f64({47, 2}))); },
              failsWith("47"));
  EXPECT_THAT(run(add, {good, good}), areClose({good}));
}

TEST_P(Call, WorksAfterReachingATripLimit) {
  Executable count = compile(countToThreeAtMost());
  EXPECT_THAT([&] { count.call<1>(4); }, failsWith("max_trips"));
  EXPECT_EQ(count.call<1>(3)[0].item<int64_t>(), 3);
}

TEST_P(Call, GrowsTheTapeToTheTripsTaken) {
  Executable power = compile(valueAndGrad(loadProgram("while_power")));
  ASSERT_LT(power.tapeCapacity(), 100);
  auto [value, slope] = power.call<2>(2, 1, 0x1p100);
  EXPECT_THAT(value, isClose(real(0x1p100)));
  EXPECT_THAT(slope, isClose(real(100 * 0x1p99)));
  EXPECT_THAT(power.tapeCapacity(),
              testing::AllOf(testing::Ge(100), testing::Le(200)));
}

TEST_P(Call, ServesSeveralThreadsAtOnce) {
  Executable rnn = compile(valueAndGradOfSum(loadProgram("tanh_rnn")));
  std::vector<std::jthread> threads;
  for (int64_t length : {1, 4, 9, 16}) {
    Arrays arguments = randomArrays(rnn.argumentTypes(), length);
    threads.emplace_back([&rnn, arguments, want = rnn.call(arguments)] {
      for (int i = 0; i < 10; ++i)
        EXPECT_THAT(rnn.call(arguments), areClose(want, 0));
    });
  }
}

TEST_P(Call, RunsInTheCallersMemory) {
  if (GetParam() == "cuda")
    GTEST_SKIP() << "the buffers here are in the host's memory";
  Executable power = compile(grad(loadProgram("while_power")));
  double x = 3, start = 1, limit = 20, slope = 0;
  const void *arguments[] = {&x, &start, &limit};
  void *results[] = {&slope};
  alignas(Executable::kWorkspaceAlignment) static std::byte workspace[1 << 16];

  RunStatus status = power.run({arguments, results, workspace});
  ASSERT_EQ(status.code, RunStatus::TapeFull);
  ASSERT_EQ(status.tapeNeeded, 3);
  EXPECT_EQ(power.run({arguments, results, workspace, {}, 3}).code,
            RunStatus::Ok);
  EXPECT_EQ(slope, 27);

  EXPECT_THAT([&] { return power.run({arguments, {}, workspace}); },
              failsWith("3 arguments and 1 result, but got 3 and 0"));
  if (power.workspaceBytes() == 0)
    return;
  EXPECT_THAT([&] { return power.run({arguments, results, {}}); },
              failsWith("expected a workspace of", "but got 0"));
  EXPECT_THAT(
      [&] {
        return power.run({arguments, results, std::span(workspace).subspan(8)});
      },
      failsWith("multiple of 64"));
}

TEST_P(Call, ReportsItsSizes) {
  Executable add = compile(addRows());
  Array rows = Array::zeros(f64({5, 2}));
  EXPECT_EQ(add.extentsOf({rows, rows}), Shape({5, 5}));
  EXPECT_EQ(add.resultTypesFor(Shape{5, 5}), std::vector{f64({5, 2})});
  EXPECT_THAT([&] { add.workspaceBytes(Shape{5}); }, failsWith("2 extents"));
  EXPECT_THAT([&] { add.workspaceBytes(Shape{-1, -1}); },
              failsWith("negative"));
  EXPECT_THAT([&] { add.workspaceBytes(Shape{5, 5}, 0); },
              failsWith("at least 1"));
}

} // namespace hop::test
