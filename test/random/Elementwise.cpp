//===- Elementwise.cpp - Random elementwise ops ---------------------------===//

#include "test/random/Generator.h"

#include <algorithm>
#include <cmath>

namespace hop::test {

static std::string spellNumber(DType dtype, double number) {
  if (dtype == DType::Bool)
    return number > 0 ? "true" : "false";
  if (isComplex(dtype))
    return cat('(', std::to_string(number), ", ", std::to_string(number * 0.75),
               ')');
  if (isNarrow(dtype))
    return std::to_string(std::ceil(number));
  return isFloat(dtype) ? std::to_string(number)
                        : std::to_string(static_cast<int64_t>(number));
}

Value Generator::constant(const Type &type, double number) {
  if (isUnsigned(type.dtype))
    return fromPlain(
        {constant(withElements(type, plainTypeOf(type.dtype)), number)},
        type.dtype);
  Type scalar{type.dtype, {}};
  bool isDynamic = std::ranges::any_of(
      type.shape, [](int64_t extent) { return extent < 0; });
  std::string literal = spellNumber(type.dtype, number);
  // Without endOp, it stays out of the values that later ops reuse.
  Value value = writer.declare(isDynamic ? scalar : type, std::abs(number));
  writer.beginOp({value}, cat("arith.constant dense<", literal,
                              "> : ", spell(value.type)));
  return isDynamic ? broadcast(value, type, {}) : value;
}

Generator::Attempt Generator::makeTable(const Type &type) {
  int64_t count = 1;
  for (int64_t extent : type.shape)
    count *= std::max<int64_t>(extent, 0);
  if (count < 2 || count > 40 || isUnsigned(type.dtype))
    return std::nullopt;
  std::function<std::string(int64_t)> spellFrom = [&](int64_t dim) {
    if (dim == type.rank())
      return spellNumber(type.dtype, random.between(-8, 16) / 4.0);
    Shape parts(type.shape[dim], dim + 1);
    return cat('[', join(parts, spellFrom), ']');
  };
  return writer.define(
      cat("arith.constant dense<", spellFrom(0), "> : ", spell(type)), type, 2);
}

Value Generator::elementwise(const std::string &op, const Values &operands,
                             double scale) {
  const Type &type = operands.back().type;
  if (!isPlain(type.dtype) && op != "hop.clone" && op != "hop.stop_gradient")
    return applyToParts(op, operands, scale);
  // Two targets could round any other result differently, by far too much.
  bool isExact = op.starts_with("arith.") && op != "arith.divf";
  if (isNarrow(type.dtype) && !isExact)
    return elementwise("arith.remf", {operands.front(), constant(type, 7)}, 4);
  return writer.define(
      cat(op, ' ', join(operands, &Value::name), " : ", spell(type)), type,
      scale);
}

Value Generator::withConstant(const std::string &op, const Value &value,
                              double number) {
  double scale = op == "arith.mulf" ? value.scale * number : value.scale + 1;
  return elementwise(op, {value, constant(value.type, number)}, scale);
}

Value Generator::compare(const std::string &predicate, const Value &a,
                         const Value &b) {
  return writer.define(
      cat(isFloat(a.type.dtype) ? "arith.cmpf " : "arith.cmpi ", predicate,
          ", ", a.name, ", ", b.name, " : ", spell(a.type)),
      withElements(a.type, DType::Bool));
}

Value Generator::convert(const Value &value, DType to) {
  DType from = value.type.dtype;
  auto cast = [&](const char *op, const Value &input) {
    Type type = withElements(input.type, to);
    return writer.define(cat("arith.", op, ' ', input.name, " : ",
                             spell(input.type), " to ", spell(type)),
                         type, isFloat(from) ? input.scale : 2);
  };
  if (from == to)
    return value;
  if (!isPlain(from) || !isPlain(to))
    return convertParts(value, to);
  if (isNarrow(to) && isFloat(from))
    return convert(convert(value, DType::I32), to);
  if (to == DType::Bool) {
    std::string predicate =
        isFloat(from) ? random.oneOf({"olt", "oge", "ugt", "ule"})
                      : random.oneOf({"ne", "eq", "slt", "sge", "ult", "ugt"});
    return compare(predicate, value,
                   constant(value.type, isFloat(from) ? 0.1237 : 2));
  }
  if (from == DType::Bool)
    return cast(isFloat(to) ? "uitofp" : random.oneOf({"extui", "extsi"}),
                value);
  bool widens = bytesOf(to) > bytesOf(from);
  if (isFloat(from) && isFloat(to))
    return cast(widens ? "extf" : "truncf", value);
  if (isFloat(to))
    return cast("sitofp", withConstant("arith.remsi", value, 3));
  if (isFloat(from))
    return cast("fptosi", withConstant("arith.addf", value, 1.3719));
  return cast(widens ? random.oneOf({"extui", "extsi"}) : "trunci", value);
}

Value Generator::add(const Value &a, const Value &b) {
  const char *op = isInexact(a.type.dtype)   ? "arith.addf"
                   : isInteger(a.type.dtype) ? "arith.addi"
                                             : "arith.xori";
  return elementwise(op, {a, b}, std::hypot(a.scale, b.scale));
}

Value Generator::positive(const Value &value) {
  return withConstant("arith.addf", elementwise("math.tanh", {value}), 1.5);
}

Value Generator::tame(const Value &value) {
  if (!isInexact(value.type.dtype) || value.scale <= 4)
    return value;
  if (isNarrow(value.type.dtype))
    return elementwise("math.tanh", {value});
  if (value.scale < 10 && random.chance(0.6))
    return elementwise(random.oneOf({"math.tanh", "hop.sigmoid"}), {value});
  return withConstant("arith.mulf", value, 1.5 / value.scale);
}

Value Generator::combine(const Value &a, const Value &b) {
  if (random.chance(0.3))
    return add(a, b);
  if (a.type.dtype == DType::Bool)
    return elementwise(random.oneOf({"arith.andi", "arith.ori"}), {a, b});
  if (isInteger(a.type.dtype) && bytesOf(a.type.dtype) == 8 &&
      random.chance(0.1))
    return elementwise("hop.threefry", {a, b});
  if (isInteger(a.type.dtype))
    return elementwise(
        cat("arith.",
            random.oneOf({"subi",  "subi",  "muli",  "muli",       "divsi",
                          "divui", "remsi", "remui", "floordivsi", "ceildivsi",
                          "maxsi", "minsi", "maxui", "minui",      "andi",
                          "ori",   "xori",  "shli",  "shrsi",      "shrui"})),
        {a, b});

  double choice = random.unit(), larger = std::max(a.scale, b.scale);
  if (choice < 0.45)
    return elementwise("arith.mulf", {a, b}, a.scale * b.scale);
  if (choice < 0.7)
    return elementwise("arith.subf", {a, b}, std::hypot(a.scale, b.scale));
  if (choice < 0.85)
    return elementwise(random.oneOf({"arith.maximumf", "arith.minimumf",
                                     "arith.maxnumf", "arith.minnumf"}),
                       {a, b}, larger);
  if (choice < 0.89)
    return elementwise("math.fma", {a, b, a}, a.scale * (b.scale + 1));
  if (choice < 0.92)
    return elementwise("math.powf", {positive(a), elementwise("math.sin", {b})},
                       2);
  Value divisor = positive(b);
  return elementwise(choice < 0.98 ? "arith.divf" : "math.atan2", {a, divisor},
                     larger);
}

Generator::Attempt Generator::makeUnary(const Type &type, int fuel) {
  if (type.dtype == DType::Bool)
    return makeConversion(type, fuel);
  Value input = make(type, fuel);
  if (isInteger(type.dtype))
    return random.chance(0.3) ? elementwise("math.absi", {input})
                              : withConstant("arith.addi", input, 1);

  auto apply = [&](const Value &operand,
                   std::initializer_list<const char *> ops, double scale) {
    return elementwise(random.oneOf(ops), {operand}, scale);
  };
  double choice = random.unit();
  if (choice < 0.4)
    return apply(input, {"math.tanh", "math.tanh", "hop.sigmoid"}, 1);
  if (choice < 0.6)
    return apply(input,
                 {"math.sin", "math.cos", "math.atan", "math.asinh", "math.erf",
                  "math.erfc"},
                 1);
  if (choice < 0.7)
    return apply(input, {"arith.negf", "math.absf"}, input.scale);
  if (choice < 0.82)
    return apply(elementwise("math.tanh", {input}),
                 {"math.exp", "math.exp", "math.exp2", "math.expm1", "math.tan",
                  "math.sinh", "math.cosh"},
                 2);
  if (choice < 0.94)
    return apply(positive(input),
                 {"math.log", "math.log", "math.log2", "math.log10",
                  "math.log1p", "math.sqrt", "math.rsqrt", "math.cbrt"},
                 1);
  if (choice < 0.97)
    return apply(withConstant("arith.mulf", positive(input), 0.3),
                 {"math.asin", "math.acos", "math.atanh"}, 1);
  return apply(
      withConstant("arith.addf", input, 0.2719),
      {"math.floor", "math.ceil", "math.round", "math.roundeven", "math.trunc"},
      input.scale + 1);
}

Generator::Attempt Generator::makeBinary(const Type &type, int fuel) {
  Value lhs = make(type, split(fuel));
  return combine(lhs, make(type, fuel));
}

Generator::Attempt Generator::makeSelect(const Type &type, int fuel) {
  Value test = make(withElements(type, DType::Bool), split(fuel, 3));
  Value onTrue = make(type, split(fuel)), onFalse = make(type, fuel);
  return writer.define(cat("arith.select ", test.name, ", ", onTrue.name, ", ",
                           onFalse.name, " : ", spell(test.type), ", ",
                           spell(type)),
                       type, std::max(onTrue.scale, onFalse.scale));
}

Generator::Attempt Generator::makeConversion(const Type &type, int fuel) {
  DType from = random.chance(0.3) ? real : chooseOtherDType();
  // An f32 program goes through f64 and straight back.
  if (from == DType::F32 && type.dtype == DType::F32) {
    Value wide = convert(make(type, fuel), DType::F64);
    return convert(elementwise("math.sin", {wide}), DType::F32);
  }
  if (from == type.dtype)
    return std::nullopt;
  return convert(make(withElements(type, from), fuel), type.dtype);
}

Generator::Attempt Generator::makeIdentity(const Type &type, int fuel) {
  bool stops = !program.suitsFiniteDifferences && random.chance(0.5);
  Value input = make(type, fuel);
  return elementwise(stops ? "hop.stop_gradient" : "hop.clone", {input},
                     input.scale);
}

} // namespace hop::test
