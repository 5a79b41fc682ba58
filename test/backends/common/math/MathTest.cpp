//===- MathTest.cpp - Elementwise math on every target --------------------===//

#include "test/support/Setting.h"
#include "test/support/TargetTest.h"

#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <random>

namespace hop::test {
namespace {

template <typename T>
using Limits = std::numeric_limits<T>;
template <typename T>
const std::string kName =
    (std::is_integral_v<T> ? "i" : "f") + std::to_string(8 * sizeof(T));

/// A function that gives each of `ops`, of `arity` arguments, as a result.
Function parseOps(const std::vector<std::string> &ops, int arity,
                  const std::string &from, const std::string &to) {
  std::string in = "tensor<?x" + from + ">", out = "tensor<?x" + to + ">";
  std::string parameters, operands, body, names, types;
  for (int i = 0; i < arity; ++i) {
    std::string name = (i ? ", %x" : "%x") + std::to_string(i);
    operands += name;
    parameters.append(name).append(": ").append(in);
  }
  for (size_t i = 0; i < ops.size(); ++i) {
    std::string name = "%y" + std::to_string(i);
    body.append(name).append(" = ").append(ops[i]).append(" ").append(operands);
    body.append(" : ")
        .append(in)
        .append(from != to && to != "i1" ? " to " + out : "")
        .append("\n");
    names.append(i ? ", " : "").append(name);
    types.append(i ? ", " : "").append(out);
  }
  return parse("func.func @main(" + parameters + ") -> (" + types + ") {\n" +
               body + "return " + names + " : " + types + "}");
}

/// Two arguments that pair each of `values` with each.
template <typename T>
Arrays allPairs(const std::vector<T> &values) {
  std::vector<T> lhs, rhs;
  for (T value : values) {
    lhs.insert(lhs.end(), values.size(), value);
    rhs.insert(rhs.end(), values.begin(), values.end());
  }
  return {Array::of(lhs), Array::of(rhs)};
}

template <typename T>
std::vector<T> specialFloats() {
  std::vector<T> values{Limits<T>::quiet_NaN()};
  for (T x : {T(0), T(1e-9), T(0.3), T(0.5), T(1), T(1.5), T(2.5), T(7), T(1e6),
              Limits<T>::infinity()})
    values.insert(values.end(), {x, -x});
  return values;
}

/// Special values, the neighbours of each point where a function overflows or
/// changes its method, and a sample of every magnitude.
template <typename T>
std::vector<T> hardArguments() {
  std::vector<T> values = specialFloats<T>();
  std::vector<T> edges{std::log(Limits<T>::max()),
                       std::log(Limits<T>::min()),
                       Limits<T>::max(),
                       Limits<T>::min(),
                       1,
                       20,
                       40,
                       std::sqrt(T(2)),
                       std::sqrt(T(0.5))};
  edges.insert(edges.end(),
               {0.5, 4, 6, 0x1p23, edges.front() + std::log(T(2)),
                Limits<T>::max_exponent, Limits<T>::min_exponent - 1,
                std::sqrt(Limits<T>::max()), 4 / Limits<T>::epsilon()});
  for (int n = 1; n < 16; ++n)
    edges.push_back(n * std::log(T(2)) / 4);
  // Nearly all bits cancel when such an angle is reduced.
  for (int64_t n = 1; n < 10'000'000; n += 1 + n / 8)
    edges.push_back(n * std::numbers::pi_v<long double> / 2);
  for (T edge : edges) {
    T below = edge, above = edge;
    for (int i = 0; i < 8; ++i) {
      values.insert(values.end(), {below, -below, above, -above});
      below = std::nextafter(below, T(0));
      above = std::nextafter(above, 2 * edge);
    }
  }
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat
  std::mt19937_64 random(sizeof(T));
  std::uniform_real_distribution<T> unit(-1, 1);
  for (int i = 0; i < 60000; ++i)
    values.push_back(std::ldexp(unit(random), i % 15 - 4));
  for (int i = Limits<T>::min_exponent; i < Limits<T>::max_exponent; ++i)
    values.push_back(std::ldexp(unit(random), i));
  for (int i = 0; i < 3000; ++i)
    values.insert(values.end(), {1 + std::ldexp(unit(random), -(i % 50)),
                                 std::ldexp(unit(random), i % 60 - 30)});
  std::erase_if(values, [](T x) { return std::fpclassify(x) == FP_SUBNORMAL; });
  return values;
}

template <typename T>
double countUlps(T got, long double want) {
  constexpr double kWrong = Limits<double>::infinity();
  if (std::isnan(want) || std::isnan(got))
    return std::isnan(want) && std::isnan(got) ? 0 : kWrong;
  // A denormal may be flushed, and a zero may lose its sign.
  if (std::abs(want) < Limits<T>::min())
    return std::abs(got) <= Limits<T>::min() ? 0 : kWrong;
  if (std::isinf(T(want)))
    return got == T(want) ? 0 : kWrong;
  return std::abs(got - want) /
         std::ldexp(1.0L, std::ilogb(want) - Limits<T>::digits + 1);
}

struct Unary {
  std::string op;
  long double (*reference)(long double);
};

/// Every target has the same arithmetic for these.
const std::vector<Unary> kShared{
    {"math.exp", expl},
    {"math.log", logl},
    {"math.tanh", tanhl},
    {"hop.sigmoid", [](long double x) { return 1 / (1 + expl(-x)); }}};
/// A GPU calls libdevice for these.
const std::vector<Unary> kOfCpu{
    {"math.exp2", exp2l},   {"math.expm1", expm1l}, {"math.sinh", sinhl},
    {"math.cosh", coshl},   {"math.log2", log2l},   {"math.log10", log10l},
    {"math.log1p", log1pl}, {"math.asinh", asinhl}, {"math.acosh", acoshl},
    {"math.atanh", atanhl}, {"math.cbrt", cbrtl},   {"math.sin", sinl},
    {"math.cos", cosl},     {"math.tan", tanl},     {"math.asin", asinl},
    {"math.acos", acosl},   {"math.atan", atanl},   {"math.erf", erfl}};

/// Expects each of `results` within 4 ulp, and shows only the worst.
template <typename T>
void expectFourUlps(const std::string &op, const Array &results,
                    const std::vector<T> &xs, const std::vector<T> &ys,
                    const std::function<long double(T, T)> &reference) {
  std::span<const T> got = results.values<T>();
  std::vector<double> errors(xs.size());
  for (size_t i = 0; i < xs.size(); ++i)
    errors[i] = countUlps(got[i], reference(xs[i], ys[i]));
  size_t worst = std::ranges::max_element(errors) - errors.begin();
  EXPECT_LE(errors[worst], 4)
      << op << " of " << kName<T> << " " << std::hexfloat << xs[worst] << ", "
      << ys[worst] << " is " << got[worst];
}

template <typename T>
void checkUnary(const std::vector<Unary> &functions, const Target &target) {
  std::vector<T> xs = hardArguments<T>();
  for (const Unary &f : functions) {
    Arrays ys = compile(parseOps({f.op}, 1, kName<T>, kName<T>), target)
                    .call({Array::of(xs)});
    expectFourUlps<T>(f.op, ys[0], xs, xs,
                      [&](T x, T) { return f.reference(x); });
  }
}

template <typename T>
void checkPowAndAtan2() {
  std::vector<T> corners = specialFloats<T>(), xs, ys;
  // The last two are the greatest odd number and the least that is not exact.
  T sparse = 2 / Limits<T>::epsilon();
  for (T x :
       {T(2), T(3), Limits<T>::min(), Limits<T>::max(), sparse - 1, sparse + 2})
    corners.insert(corners.end(), {x, -x});
  for (T y : corners) {
    xs.insert(xs.end(), corners.begin(), corners.end());
    ys.insert(ys.end(), corners.size(), y);
  }
  // Powers of every size, up to and past both ends of the range.
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat
  std::mt19937_64 random(sizeof(T));
  std::uniform_real_distribution<T> unit(-1, 1);
  for (T x : hardArguments<T>()) {
    T logarithm = T(1.05) * unit(random) * std::log(Limits<T>::max());
    xs.insert(xs.end(), {std::abs(x), x, x});
    ys.insert(ys.end(), {logarithm / std::log(std::abs(x)),
                         std::round(20 * unit(random)), 2 * x * unit(random)});
    if (std::fpclassify(ys.back()) == FP_SUBNORMAL)
      ys.back() = 0;
  }
  Arrays results =
      compile(parseOps({"math.powf", "math.atan2"}, 2, kName<T>, kName<T>),
              Target::cpu())
          .call({Array::of(xs), Array::of(ys)});
  expectFourUlps<T>("pow", results[0], xs, ys, powl);
  expectFourUlps<T>("atan2", results[1], xs, ys, atan2l);
}

/// A small constant exponent becomes products, and the last two do not.
template <typename T>
void checkConstantPowers(const Target &target) {
  std::vector<T> xs = hardArguments<T>();
  Array x = Array::of(xs);
  std::vector<T> exponents{7, T(-0.2)};
  for (int halves = -8; halves <= 10; ++halves)
    exponents.insert(exponents.begin(), T(halves) / 2);
  for (T y : exponents) {
    Function power = trace([&](In x) { return pow(x, y); }, x.type());
    expectFourUlps<T>("pow", compile(power, target).call({x})[0], xs,
                      std::vector<T>(xs.size(), y), powl);
  }
}

template <typename T>
void checkLibraryOps() {
  std::vector<std::string> unary;
  for (std::string name :
       {"absf",  "exp2",  "expm1", "log2",  "log10",     "log1p", "sqrt",
        "rsqrt", "cbrt",  "sin",   "cos",   "tan",       "asin",  "acos",
        "atan",  "sinh",  "cosh",  "asinh", "acosh",     "atanh", "erf",
        "erfc",  "floor", "ceil",  "round", "roundeven", "trunc"})
    unary.push_back("math." + name);
  Array x = Array::of(specialFloats<T>());
  Arrays pairs = allPairs(specialFloats<T>());
  TargetTest::checkAgainstInterpreter(parseOps(unary, 1, kName<T>, kName<T>),
                                      {x});
  TargetTest::checkAgainstInterpreter(
      parseOps({"math.isnan", "math.isinf", "math.isfinite"}, 1, kName<T>,
               "i1"),
      {x});
  TargetTest::checkAgainstInterpreter(
      parseOps({"math.atan2", "math.powf", "math.copysign", "arith.remf",
                "arith.maximumf", "arith.minimumf", "arith.maxnumf",
                "arith.minnumf"},
               2, kName<T>, kName<T>),
      pairs);
  TargetTest::checkAgainstInterpreter(
      parseOps({"math.fma"}, 3, kName<T>, kName<T>),
      {pairs[0], pairs[1], pairs[0]});
}

template <typename T>
void checkIntegerOps() {
  constexpr T kBits = 8 * sizeof(T);
  Arrays pairs =
      allPairs<T>({Limits<T>::min(), Limits<T>::min() + 1, -7, -2, -1, 0, 1, 2,
                   6, kBits - 1, kBits, kBits + 1, Limits<T>::max()});
  TargetTest::checkAgainstInterpreter(
      parseOps({"arith.divsi", "arith.divui", "arith.floordivsi",
                "arith.ceildivsi", "arith.remsi", "arith.remui", "arith.shli",
                "arith.shrsi", "arith.shrui"},
               2, kName<T>, kName<T>),
      pairs);
  TargetTest::checkAgainstInterpreter(
      parseOps({"math.absi"}, 1, kName<T>, kName<T>), {pairs[0]});
}

template <typename T>
void checkConversions() {
  std::vector<T> xs = specialFloats<T>();
  for (T limit : {0x1p31, 0x1p32, 0x1p63, 0x1p64})
    xs.insert(xs.end(),
              {limit, -limit, std::nextafter(limit, T(0)), -2 * limit});
  for (const char *to : {"i32", "i64"})
    TargetTest::checkAgainstInterpreter(
        parseOps({"arith.fptosi", "arith.fptoui"}, 1, kName<T>, to),
        {Array::of(xs)});
}

HOP_TARGET_SUITE(Math);
HOP_COMPILED_TARGET_SUITE(CompiledMath);

TEST_P(Math, TranscendentalsAreWithinFourUlps) {
  checkUnary<float>(kShared, target());
  checkUnary<double>(kShared, target());
}

TEST_P(CompiledMath, LibraryFunctionsMatchTheInterpreter) {
  checkLibraryOps<float>();
  checkLibraryOps<double>();
}

TEST_P(Math, KeepsTheDigitsOfTinyArguments) {
  Function f = parseOps({"math.expm1", "math.log1p"}, 1, "f32", "f32");
  for (const Array &y : run(f, {Array::of<float>({1e-20F})}))
    EXPECT_FLOAT_EQ(y.item<float>(), 1e-20F);
}

TEST_P(CompiledMath, IntegerOpsAreTotal) {
  checkIntegerOps<int32_t>();
  checkIntegerOps<int64_t>();
}

TEST_P(CompiledMath, ConversionsSaturate) {
  checkConversions<float>();
  checkConversions<double>();
}

/// The parameter is HOP_CPU.
class CpuMath : public testing::TestWithParam<const char *> {
  Setting cpu{"HOP_CPU", GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Host, CpuMath, testing::Values(""));
#ifdef __x86_64__
INSTANTIATE_TEST_SUITE_P(WithoutFma, CpuMath, testing::Values("x86-64"));
#endif

TEST_P(CpuMath, UnaryFunctionsAreWithinFourUlps) {
  for (const std::vector<Unary> &functions : {kShared, kOfCpu}) {
    checkUnary<float>(functions, Target::cpu());
    checkUnary<double>(functions, Target::cpu());
  }
}

TEST_P(CpuMath, PowAndAtan2AreWithinFourUlps) {
  checkPowAndAtan2<float>();
  checkPowAndAtan2<double>();
}

TEST_P(CpuMath, ConstantPowersAreWithinFourUlps) {
  checkConstantPowers<float>(Target::cpu());
  checkConstantPowers<double>(Target::cpu());
}

/// Programs round such results down to whole numbers.
TEST_P(CpuMath, WholeResultsAreExact) {
  auto check = [](auto one, const std::string &op, const auto &pairs) {
    using T = decltype(one);
    std::vector<T> xs, ys, wanted;
    for (auto [x, y, result] : pairs) {
      if (result > 0x1p24 || T(x) != x)
        continue;
      xs.push_back(x), ys.push_back(y), wanted.push_back(result);
    }
    Arrays arguments{Array::of(xs), Array::of(ys)};
    arguments.resize(op == "math.powf" ? 2 : 1);
    Function f = parseOps({op}, arguments.size(), kName<T>, kName<T>);
    Array got = compile(f, Target::cpu()).call(arguments)[0];
    EXPECT_THAT(got.values<T>(), testing::ElementsAreArray(wanted)) << op;
  };
  std::map<std::string, std::vector<std::array<double, 3>>> cases;
  for (int n = 0; n < 24; ++n) {
    double x = n, two = std::ldexp(1, n);
    cases["math.exp2"].push_back({x, 0, two});
    cases["math.log2"].push_back({two, 0, x});
    cases["math.log10"].push_back({std::pow(10, n % 23), 0, n % 23 * 1.0});
    cases["math.cbrt"].push_back({x * x * x, 0, x});
    cases["math.powf"].push_back({x * x, 0.5, x});
    for (int base = 2; base < 30; ++base)
      cases["math.powf"].push_back({base * 1.0, x, std::pow(base, n)});
  }
  for (const auto &[op, pairs] : cases) {
    check(1.0F, op, pairs);
    check(1.0, op, pairs);
  }
}

} // namespace
} // namespace hop::test
