//===- ElementTypes.cpp - Complex and unsigned values ---------------------===//

#include "test/random/Generator.h"

#include <algorithm>

namespace hop::test {

DType plainTypeOf(DType dtype) {
  const std::map<DType, DType> signless{{DType::U8, DType::I8},
                                        {DType::U16, DType::I16},
                                        {DType::U32, DType::I32},
                                        {DType::U64, DType::I64}};
  return isUnsigned(dtype) ? signless.at(dtype) : realTypeOf(dtype);
}

DType Generator::chooseOtherDType() {
  if (random.chance(0.5))
    return random.oneOf({DType::I32, DType::I64, DType::Bool});
  return random.oneOf({chooseComplex(), chooseComplex(), chooseComplex(),
                       DType::F16, DType::BF16, DType::I8, DType::I16,
                       DType::U8, DType::U16, DType::U32, DType::U64});
}

Values Generator::toPlain(const Value &value) {
  auto take = [&](const char *op) {
    return writer.apply(cat(op, ' ', value.name), {value},
                        withElements(value.type, plainTypeOf(value.type.dtype)),
                        value.scale);
  };
  if (isComplex(value.type.dtype))
    return {take("hop.real"), take("hop.imag")};
  return {isUnsigned(value.type.dtype) ? take("hop.sign_cast") : value};
}

Value Generator::fromPlain(const Values &parts, DType dtype) {
  if (isPlain(dtype))
    return parts.front();
  return writer.apply(cat(isComplex(dtype) ? "hop.complex " : "hop.sign_cast ",
                          join(parts, &Value::name)),
                      parts, withElements(parts.front().type, dtype),
                      std::max(parts.front().scale, parts.back().scale));
}

Value Generator::applyToParts(const std::string &op, const Values &operands,
                              double scale) {
  DType dtype = operands.back().type.dtype;
  std::vector<Values> byPart(isComplex(dtype) ? 2 : 1);
  for (const Value &operand : operands) {
    for (size_t i = 0; const Value &part : toPlain(operand))
      byPart[i++].push_back(part);
  }
  Values results;
  for (const Values &parts : byPart)
    results.push_back(elementwise(op, parts, scale));
  return fromPlain(results, dtype);
}

Value Generator::convertParts(const Value &value, DType dtype) {
  Values parts = toPlain(value);
  Value plain = convert(parts.size() == 2 ? add(parts[0], parts[1]) : parts[0],
                        plainTypeOf(dtype));
  if (isComplex(dtype))
    return fromPlain({plain, elementwise("math.cos", {plain})}, dtype);
  return fromPlain({plain}, dtype);
}

} // namespace hop::test
