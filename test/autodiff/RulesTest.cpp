//===- RulesTest.cpp - Each derivative rule, inside a rolled loop ---------===//

#include "test/support/TargetTest.h"

#include <cmath>
#include <numeric>

namespace hop::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

std::string replaceAll(std::string text, std::string_view from,
                       const std::string &to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;
       at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// Ops that make `%r` of type `!t` from `%x` and `%y`, which lie in (0, 1).
struct Snippet {
  std::string ops;
  std::string name = ops;
};

/// A scan of run-time length that feeds each snippet from its carry and from an
/// argument of its own, so that a failure's argument number names the snippet.
Function inRolledLoop(const std::vector<Snippet> &snippets) {
  std::string arguments, slices, types, body, sum = "%c";
  for (size_t i = 0; i < snippets.size(); ++i) {
    std::string ops = R"(
      %x = arith.addf %slice, %nudge : !t
      %y = arith.mulf %x, %w : !t
      )" + snippets[i].ops +
                      "\n%sum = arith.addf %r, PREVIOUS : !t\n";
    std::string prefix = "%s" + std::to_string(i) + "_";
    ops = replaceAll(ops, "%", prefix);
    std::string nudge = prefix + "nudge ", weight = prefix + "w ";
    ops = replaceAll(replaceAll(ops, nudge, "%nudge "), weight, "%w ");
    body += replaceAll(ops, "PREVIOUS", sum);
    sum = prefix + "sum";
    arguments += prefix + "xs: !ts, ";
    slices += replaceAll(i ? ", %slice = %xs" : "%slice = %xs", "%", prefix);
    types += ", !ts";
  }
  return parse(R"(
    !t = tensor<2x3xf64>
    !ts = tensor<?x2x3xf64>
    !s = tensor<f64>
    func.func @main()" +
               arguments + R"(%w: !t, %init: !t) -> !ts {
      %small = arith.constant dense<0.05> : !t
      %r:2 = hop.scan carry(%c = %init) over()" +
               slices + ") : (!t" + types +
               R"() -> (!t, !ts) {
        %nudge = arith.mulf %c, %small : !t
        )" + body +
               "%next = math.sin " + sum + R"( : !t
        hop.yield %next, )" +
               sum + R"( : !t, !t
      }
      return %r#1 : !ts
    })");
}

class Rules : public TargetTest {
protected:
  /// Along any direction, the two modes give the slope of the same sum.
  static void checkForwardMode(const Function &function,
                               const Arrays &arguments) {
    std::vector<int64_t> wrt(arguments.size());
    std::iota(wrt.begin(), wrt.end(), 0);
    Arrays gradients = run(valueAndGradOfSum(function, wrt), arguments);
    Arrays inputs = arguments;
    double slope = 0;
    for (int64_t position : wrt) {
      inputs.push_back(randomArray(arguments[position].type(), 60 + position));
      std::span<const double> direction = inputs.back().values<double>();
      slope = std::inner_product(
          direction.begin(), direction.end(),
          gradients[position + 1].values<double>().begin(), slope);
    }
    std::vector<double> tangent = toDoubles(run(jvp(function, wrt), inputs)[1]);
    EXPECT_THAT(real(std::reduce(tangent.begin(), tangent.end())),
                isClose(real(slope), 1e-10));
  }

  /// Checks first and second derivatives.
  static void check(const std::vector<Snippet> &snippets) {
    std::string legend;
    Arrays arguments;
    for (const Snippet &snippet : snippets) {
      legend += "\n" + std::to_string(arguments.size()) + ": " + snippet.name;
      arguments.push_back(
          randomArray(f64({2, 2, 3}), arguments.size(), 0.15, 0.85));
    }
    SCOPED_TRACE("the arguments feed these ops:" + legend);
    arguments.push_back(randomArray(f64({2, 3}), 50, 0.3, 0.9));
    arguments.push_back(randomArray(f64({2, 3}), 51));
    Function loop = inRolledLoop(snippets);
    checkGradients(loop, arguments);
    // The other targets meet forward mode in test/api.
    if (GetParam() == "interp")
      checkForwardMode(loop, arguments);

    auto w = static_cast<int64_t>(snippets.size());
    arguments.push_back(randomArray(f64({2, 2, 3}), 52));
    checkGradients(vjp(loop, {w, w + 1}), arguments, {w, w + 1});
  }

  static void checkOps(const std::vector<std::string> &names,
                       const std::string &operands) {
    std::vector<Snippet> snippets;
    snippets.reserve(names.size());
    std::string pattern = "%r = OP " + operands + " : !t";
    for (const std::string &name : names)
      snippets.push_back({replaceAll(pattern, "OP", name)});
    check(snippets);
  }

  /// The gradients of the sum of `body`, in all its arguments.
  static Arrays slopes(const flat::Body &body, const Arrays &arguments) {
    std::vector<int64_t> wrt(arguments.size());
    std::iota(wrt.begin(), wrt.end(), 0);
    Function loss = flat::trace(
        [&](const Tensors &x) { return Tensors{sum(body(x).front())}; },
        typesOf(arguments));
    return run(grad(loss, wrt), arguments);
  }
};
INSTANTIATE_TEST_SUITE_P(, Rules, testing::ValuesIn(allTargets()),
                         [](const auto &info) { return info.param; });

TEST_P(Rules, PowersAndLogarithms) {
  checkOps({"math.sqrt", "math.rsqrt", "math.cbrt", "math.exp", "math.exp2",
            "math.expm1", "math.log", "math.log2", "math.log10", "math.log1p",
            "math.erf", "math.erfc", "hop.sigmoid"},
           "%x");
}

TEST_P(Rules, Trigonometry) {
  checkOps({"math.sin", "math.cos", "math.tan", "math.asin", "math.acos",
            "math.atan", "math.sinh", "math.cosh", "math.tanh", "math.asinh",
            "math.atanh"},
           "%x");
}

TEST_P(Rules, PiecewiseLinear) {
  checkOps({"arith.negf", "math.absf", "math.floor", "math.ceil", "math.round",
            "math.roundeven", "math.trunc", "hop.clone"},
           "%x");
}

TEST_P(Rules, TwoOperands) {
  std::vector<std::string> names{
      "arith.addf",     "arith.subf",    "arith.mulf",     "arith.divf",
      "arith.remf",     "math.powf",     "math.atan2",     "math.copysign",
      "arith.maximumf", "arith.maxnumf", "arith.minimumf", "arith.minnumf"};
  checkOps(names, "%x, %w");
}

TEST_P(Rules, OtherElementwise) {
  check({{"%r = math.fma %x, %y, %w : !t"},
         {"%e = math.exp %x : !t\n%r = math.acosh %e : !t"},
         {"%n = arith.negf %x : !t\n%r = math.absf %n : !t"},
         {"%n = arith.negf %x : !t\n%r = math.copysign %y, %n : !t"},
         {"%n = arith.negf %x : !t\n%r = arith.remf %n, %y : !t"},
         {R"(%p = arith.cmpf olt, %x, %w : !t
             %r = arith.select %p, %x, %y : tensor<2x3xi1>, !t)"}});
}

TEST_P(Rules, ProductsAndViews) {
  check(
      {{R"(%t = hop.transpose %y dims [1, 0] : (!t) -> tensor<3x2xf64>
             %p = hop.matmul %x, %t : (!t, tensor<3x2xf64>) -> tensor<2x2xf64>
             %r = hop.matmul %p, %x : (tensor<2x2xf64>, !t) -> !t)"},
       {R"(%a = hop.reshape %x : (!t) -> tensor<2x3x1xf64>
             %b = hop.reshape %y : (!t) -> tensor<2x1x3xf64>
             %p = hop.matmul %a, %b : (tensor<2x3x1xf64>, tensor<2x1x3xf64>) -> tensor<2x3x3xf64>
             %t = hop.transpose %p dims [1, 2, 0] : (tensor<2x3x3xf64>) -> tensor<3x3x2xf64>
             %s = hop.reduce sum %t dims [1] : (tensor<3x3x2xf64>) -> tensor<3x2xf64>
             %r = hop.reshape %s : (tensor<3x2xf64>) -> !t)"},
       {R"(%f = hop.flip %x dims [1] : (!t) -> !t
             %r = arith.mulf %f, %y : !t)"},
       {R"(%s = hop.reduce sum %x dims [0] : (!t) -> tensor<3xf64>
             %r = hop.broadcast %s dims [1] : (tensor<3xf64>) -> !t)"},
       {R"(%s = hop.slice %x offsets [1, 0] steps [1, 2] : (!t) -> tensor<1x2xf64>
             %v = hop.reduce sum %y dims [0, 1] : (!t) -> !s
             %r = hop.pad %s, %v low [0, 0] high [1, 0] interior [0, 1] : (tensor<1x2xf64>, !s) -> !t)"},
       // Slices that overlap, repeat and leave a gap.
       {R"(%j = hop.concatenate %x, %y dim 1 : (!t, !t) -> tensor<2x6xf64>
             %k = math.sin %j : tensor<2x6xf64>
             %a = hop.slice %k offsets [0, 1] steps [1, 1] : (tensor<2x6xf64>) -> !t
             %b = hop.slice %k offsets [0, 2] steps [1, 1] : (tensor<2x6xf64>) -> !t
             %c = hop.slice %k offsets [0, 2] steps [1, 1] : (tensor<2x6xf64>) -> !t
             %r = math.fma %a, %b, %c : !t)"},
       // A small slice of a value that has a whole cotangent too.
       {R"(%a = hop.slice %x offsets [1, 2] steps [1, 1] : (!t) -> tensor<1x1xf64>
             %s = hop.reshape %a : (tensor<1x1xf64>) -> !s
             %b = hop.broadcast %s dims [] : (!s) -> !t
             %r = arith.mulf %b, %x : !t)"}});
}

TEST_P(Rules, Reductions) {
  std::vector<Snippet> snippets;
  for (std::string op : {"hop.reduce prod", "hop.reduce max", "hop.reduce min",
                         "hop.logsumexp"}) {
    snippets.push_back({"%s = " + op + R"( %y dims [1] : (!t) -> tensor<2xf64>
        %r = hop.broadcast %s dims [0] : (tensor<2xf64>) -> !t)"});
    snippets.push_back({"%s = " + op + R"( %x dims [0, 1] : (!t) -> !s
        %r = hop.broadcast %s dims [] : (!s) -> !t)"});
  }
  check(snippets);
}

TEST_P(Rules, WindowsInAndOutOfRange) {
  std::vector<Snippet> snippets;
  for (std::string start : {"1", "-4", "7"}) {
    // The start depends on the data, but not near any point that is probed.
    snippets.push_back(
        {"%k = arith.constant dense<" + start + R"(> : tensor<i64>
        %m = hop.reduce max %x dims [0, 1] : (!t) -> !s
        %z = arith.fptosi %m : !s to tensor<i64>
        %i = arith.addi %k, %z : tensor<i64>
        %a = hop.dynamic_slice %x[%z] dims [1] : (!t, tensor<i64>) -> tensor<2x2xf64>
        %b = hop.dynamic_slice %y[%i] dims [1] : (!t, tensor<i64>) -> tensor<2x2xf64>
        %p = arith.mulf %a, %b : tensor<2x2xf64>
        %r = hop.dynamic_update_slice %x[%i], %p dims [1] : (!t, tensor<i64>, tensor<2x2xf64>) -> !t)"});
  }
  check(snippets);
}

TEST_P(Rules, GatherAndScatterInAndOutOfRange) {
  check(
      {{R"(%i = arith.constant dense<[5, -1]> : tensor<2xi32>
             %r = hop.gather %y[%i] : (!t, tensor<2xi32>) -> !t)"},
       {R"(%i = arith.constant dense<[[2, 2, -3], [9, 0, 1]]> : tensor<2x3xi64>
             %r = hop.gather %y[%i] batch_dims 1 : (!t, tensor<2x3xi64>) -> !t)"},
       {R"(%i = arith.constant dense<[2, 0]> : tensor<2xi32>
             %r = hop.scatter_add %x[%i], %y : (!t, tensor<2xi32>, !t) -> !t)"},
       {R"(%i = arith.constant dense<[[2, 2, -3], [9, 0, 1]]> : tensor<2x3xi64>
             %r = hop.scatter_add %x[%i], %y batch_dims 1 : (!t, tensor<2x3xi64>, !t) -> !t)"}});
}

// Finite differences cannot see through rounding to f32.
TEST_P(Rules, ChangesOfPrecision) {
  Function f = parse(R"(
    func.func @main(%x: tensor<f64>) -> tensor<f64> {
      %r = hop.scan carry(%c = %x) length(2) : (tensor<f64>) -> tensor<f64> {
        %narrow = arith.truncf %c : tensor<f64> to tensor<f32>
        %square = arith.mulf %narrow, %narrow : tensor<f32>
        %wide = arith.extf %square : tensor<f32> to tensor<f64>
        hop.yield %wide : tensor<f64>
      }
      return %r : tensor<f64>
    })");
  EXPECT_THAT(run(grad(f), {real(3)}), areClose({real(108)}));
}

TEST_P(Rules, TiesShareTheGradient) {
  EXPECT_THAT(slopes([](auto x) { return Tensors{maximum(x[0], x[1])}; },
                     {reals({1, 2, 3}), reals({2, 2, 2})}),
              areClose({reals({0, 0.5, 1}), reals({1, 0.5, 0})}));
  EXPECT_THAT(slopes([](auto x) { return Tensors{min(x[0]) + max(x[0])}; },
                     {reals({1, 4, 1, 2, 1, 1})}),
              areClose({reals({0.25, 1, 0.25, 0, 0.25, 0.25})}));
}

TEST_P(Rules, MaxNumFollowsTheNumber) {
  Function f = parse(R"(
    !t = tensor<3xf64>
    func.func @main(%x: !t, %y: !t) -> !t {
      %r = arith.maxnumf %x, %y : !t
      return %r : !t
    })");
  EXPECT_THAT(
      run(valueAndGradOfSum(f, {0, 1}),
          {reals({kNaN, 1, 2}), reals({1, kNaN, 2})}),
      areClose({reals({1, 1, 2}), reals({0, 1, 0.5}), reals({1, 0, 0.5})}));
}

TEST_P(Rules, ProductWithZeros) {
  auto product = [](auto x) { return Tensors{prod(x[0], 1)}; };
  EXPECT_THAT(slopes(product, {reals({2, 0, 3, 0, 5, 0}, {2, 3})}),
              areClose({reals({0, 6, 0, 0, 0, 0}, {2, 3})}));
  Function f = trace([](const Tensor &x) { return prod(x); }, f64({dynamic}));
  checkGradients(grad(f), {reals({0, 5, 0})});
}

TEST_P(Rules, PowerAtZero) {
  EXPECT_THAT(slopes([](auto x) { return Tensors{pow(x[0], x[1])}; },
                     {reals({0, 0, 0, 2}), reals({0, 1, 2, 0})}),
              areClose({reals({0, 1, 0, 0}), reals({0, 0, 0, std::log(2.0)})}));
  Function f = trace([](const Tensor &x, const Tensor &y) { return pow(x, y); },
                     f64({}), f64({}));
  checkGradients(grad(f), {real(2), real(0)});
}

TEST_P(Rules, LogSumExpAtMinusInfinity) {
  EXPECT_THAT(slopes([](auto x) { return Tensors{logsumexp(x[0], 1)}; },
                     {reals({-kInfinity, -kInfinity, -kInfinity, 3}, {2, 2})}),
              areClose({reals({0, 0, 0, 1}, {2, 2})}));
}

TEST_P(Rules, StopGradientHoldsAtEveryOrder) {
  Function f =
      trace([](const Tensor &x) { return x * x * stopGradient(x); }, f64({}));
  EXPECT_THAT(run(valueAndGrad(grad(f)), {real(3)}),
              areClose({real(18), real(6)}));
}

TEST_P(Rules, CustomRuleHoldsInALoopAndAtSecondOrder) {
  // Rounds, but passes the gradient as if it did not.
  auto straightThrough = [](const Tensor &x) {
    return customVjp(
        x, [](const Tensor &in) { return std::pair{round(in), none}; },
        [](None, const Tensor &g) { return g; });
  };
  Function f = trace(
      [&](const Tensor &x) {
        auto step = [&](const Tensor &c, None) {
          Tensor r = straightThrough(c);
          return std::pair{r * r, none};
        };
        return scan(x, none, step, {.length = 2}).first;
      },
      f64({}));
  // Those of x^4, at 2.
  EXPECT_THAT(run(valueAndGrad(grad(f)), {real(2.2)}),
              areClose({real(32), real(48)}));
}

TEST_P(Rules, CustomRuleHasDifferentiableResiduals) {
  Function f = trace(
      [](const Tensor &x) {
        return customVjp(
            x,
            [](const Tensor &in) {
              Tensor out = exp(sin(in));
              return std::pair{out, std::pair{out, cos(in)}};
            },
            [](const auto &saved, const Tensor &g) {
              return g * saved.first * saved.second;
            });
      },
      f64({}));
  checkGradients(grad(f), {real(0.7)});
}

} // namespace
} // namespace hop::test
