//===- ConstantsTest.cpp - Constants that are too large for the IR --------===//

#include "test/support/TargetTest.h"

namespace hop::test {

HOP_TARGET_SUITE(LargeConstants);

constexpr int64_t kRows = 2500;

/// Row i is {i + offset, -i}.
static Array makeTable(double offset = 0) {
  std::vector<double> values;
  for (int i = 0; i < kRows; ++i)
    values.insert(values.end(), {i + offset, double(-i)});
  return reals(values, {kRows, 2});
}

/// x * (i + 0.5) + x * x * i, from two tables, one of them inside a loop.
static Tensor lookUp(In x, In i) {
  Tensor linear = x * constant(makeTable(0.5))[{i, 0}];
  auto step = [&](In total, None) {
    return std::pair{total - x * x * constant(makeTable())[{i, 1}] / 2, none};
  };
  return scan(linear, none, step, {.length = 2}).first;
}

TEST_P(LargeConstants, AreNoArgumentsOfTheUser) {
  Function function = trace(lookUp, f64(), i64());
  EXPECT_EQ(function.argumentTypes(), (std::vector{f64(), i64()}));
  EXPECT_THAT(run(function, {real(2), integer(7)}), areClose({real(43)}));
  std::vector onDevice{DeviceArray::upload(target(), real(2)),
                       DeviceArray::upload(target(), integer(7))};
  EXPECT_THAT(compile(function).callOnDevice(onDevice)[0].download(),
              isClose(real(43)));
}

TEST_P(LargeConstants, PassThroughTransforms) {
  Function function = trace(lookUp, f64(), i64());
  EXPECT_THAT(run(grad(grad(function)), {real(2), integer(7)}),
              areClose({real(14)}));
  EXPECT_THAT(run(vmap(vjp(function), {.inAxes = {std::nullopt, 0, 0}}),
                  {real(2), integers({7, 1}), reals({1, 10})}),
              areClose({reals({43, 7}), reals({35.5, 55})}));
}

TEST_P(LargeConstants, PassThroughBothHalvesOfASplitGradient) {
  SplitVjp halves = splitVjp(trace(lookUp, f64(), i64()));
  Arrays values{real(2), integer(7)}, saved;
  for (const Array &result : run(halves.forward, values))
    values.push_back(result);
  EXPECT_THAT(values[2], isClose(real(43)));
  for (int64_t position : halves.saved)
    saved.push_back(values.at(position));
  saved.push_back(real(10));
  EXPECT_THAT(run(halves.backward, saved), areClose({real(355)}));
}

TEST_P(LargeConstants, MixWithTheTensorsOfAnEnclosingTrace) {
  auto outer = [](In x, In i) {
    Tensor own = constant(makeTable(100))[{i, 0}];
    Function inner = trace([&](In y) { return lookUp(y, i) * own; }, f64());
    return call(grad(inner), {x});
  };
  EXPECT_THAT(evaluate(outer, real(2), integer(7)),
              areClose({real(35.5 * 107)}));
}

TEST_P(LargeConstants, KeepTheElementsThatTheyHadWhenTraced) {
  Array table = makeTable();
  auto twice = [&] {
    Tensor before = constant(table);
    table.mutableValues<double>().back() = 1;
    return std::pair{before, constant(table)};
  };
  Function function = trace(twice);
  Array changed = table.clone();
  table.mutableValues<double>().back() = 2;
  EXPECT_THAT(run(function, {}), areClose({makeTable(), changed}, 0));
}

TEST_P(LargeConstants, ArePrintedWholeAndReadAgain) {
  for (DType dtype : {DType::F32, DType::I64, DType::Bool}) {
    Array table = randomArray({dtype, {kRows, 3}}, 1, -9, 9);
    std::string text = trace([&] { return constant(table); }).str();
    Function parsed = parse(text);
    EXPECT_TRUE(parsed.str() == text);
    EXPECT_TRUE(parsed.argumentTypes().empty());
    EXPECT_THAT(run(parsed, {}), areClose({table}, 0));
  }
}

TEST_P(LargeConstants, AreWorkedOnOnceWhenCompiling) {
  auto program = [](In x, In i) {
    auto step = [&](In total, None) {
      Tensor narrow = astype(constant(makeTable()), DType::F32);
      return std::pair{total + narrow[{i, 1}] + (transpose(narrow) * 3)[{0, i}],
                       none};
    };
    return scan(x, none, step, {.length = 2}).first;
  };
  Function function = trace(program, f32(), i64());
  EXPECT_THAT(run(function, {Array::scalar(1.0F), integer(7)}),
              areClose({Array::scalar(29.0F)}));
  EXPECT_LT(compile(function).workspaceBytes(), kRows * sizeof(float));
}

TEST(Constants, LargeOnesAreJoinedAndPaddedOnceWhenCompiling) {
  auto compileWith = [](int64_t border) {
    auto lookUp = [&](In i) {
      Tensor both =
          concatenate({constant(makeTable()), constant(makeTable(1))});
      return pad(both, {{border, 0}, {0, 0}})[{i, 0}];
    };
    return compile(trace(lookUp, i64()), Target::cpu());
  };
  Executable once = compileWith(1);
  EXPECT_THAT(once.call({integer(kRows + 8)}), areClose({real(8)}));
  EXPECT_LT(once.workspaceBytes(), kRows * sizeof(double));
  // What is mostly border is not worth keeping.
  EXPECT_GT(compileWith(9 * kRows).workspaceBytes(), kRows * sizeof(double));
}

TEST(Constants, ATableIsMultipliedOnceIfTheProductIsSmall) {
  Array ids = Array::of<int64_t>({3, 0, 7, 7, 1, 5}, {2, 3});
  for (int64_t entries : {8, 1024}) {
    auto layer = [&](In ids, In table) {
      Tensor weights = constant(randomArray(f32({9, 600}), 2));
      Tensor rows = table[ids];
      auto step = [&](In total, In row) {
        return std::pair{total * 0.5 + matmul(row, weights), none};
      };
      Tensor first = matmul(rows, weights)[{Slice{}, 0}];
      return scan(first, moveAxis(rows, 1, 0), step).first;
    };
    Array table = randomArray(f32({entries, 9}), 1);
    Function known =
        trace([&](In ids) { return layer(ids, constant(table)); }, ids.type());
    Executable folded = compile(known, Target::cpu(1));
    EXPECT_THAT(folded.call({ids}),
                areClose(compile(trace(layer, ids.type(), table.type()),
                                 Target::interpreter())
                             .call({ids, table}),
                         1e-5));
    EXPECT_EQ(folded.assembly().find("product") == std::string::npos,
              entries == 8);
  }
}

TEST(Constants, LargeOnesAreNotCompiledIntoTheCode) {
  auto codeSize = [](int64_t size, bool isParsed) {
    Array table = randomArray(f64({size}), 1);
    Function function = trace([&](In i) { return constant(table)[i]; }, i64());
    return compile(isParsed ? parse(function.str()) : function, Target::cpu())
        .assembly()
        .size();
  };
  for (bool isParsed : {false, true})
    EXPECT_LT(codeSize(100'000, isParsed), 2 * codeSize(10, isParsed));
}

TEST(Constants, ALibraryHoldsLargeOnes) {
  Array table = makeTable();
  std::string_view bytes(static_cast<const char *>(table.data()),
                         table.bytes());
  Function function = trace([&](In i) { return constant(table)[i]; }, i64());
  for (const char *target : {"cpu", "cuda"}) {
    Library library = buildLibrary(function, {.name = "row", .target = target});
    EXPECT_TRUE(library.archive.find(bytes) != std::string::npos) << target;
    EXPECT_THAT(library.header, testing::HasSubstr("ROW_ARGUMENT_COUNT 1\n"));
  }
}

} // namespace hop::test
