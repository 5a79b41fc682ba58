//===- ControlFlow.cpp - Random loops and branches ------------------------===//

#include "test/random/Generator.h"

#include <algorithm>

namespace hop::test {

/// Such as " carry(%v1 = %a0, %v2 = %a1)".
static std::string spellBindings(const char *keyword, const Values &names,
                                 const Values &values) {
  auto value = values.begin();
  auto bind = [&](const Value &name) {
    return cat(name.name, " = ", value++->name);
  };
  return names.empty() ? "" : cat(' ', keyword, '(', join(names, bind), ')');
}

static Values concatenate(Values first, const Values &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values Generator::declareLike(const Values &values) {
  Values declared;
  for (const Value &value : values)
    declared.push_back(writer.declare(value.type, 1.5));
  return declared;
}

Values Generator::makeInits(const Type &first, int64_t count, int &fuel) {
  Values inits;
  for (int64_t i = 0; i < count; ++i) {
    Type type = i == 0 ? first : chooseTypeLike(first);
    int share = split(fuel, 12);
    if (i > 0 && type == first && random.chance(0.2))
      inits.push_back(inits.front());
    else
      inits.push_back(random.chance(0.25) ? makeView(type, share)
                                          : make(type, share));
  }
  return inits;
}

/// A next value that depends on `carry` as those of real loops do.
Value Generator::advance(const Value &carry, int fuel) {
  const Type &type = carry.type;
  double choice = random.unit();
  if (choice < 0.15)
    return add(carry, absorbUnused(make(type, fuel)));
  if (choice < 0.28 && type.rank() > 0)
    return update(carry, fuel);
  if (choice < 0.55 && type.rank() > 1 && isInexact(type.dtype) &&
      isAffordable(withExtent(type, type.rank() - 2, type.shape.back())) &&
      isAffordableProduct(type, type.shape.back())) {
    Value product = matmul(carry, type.shape.back(), split(fuel, 6));
    Value tamed = tame(product);
    Value sum = absorbUnused(add(tamed, make(type, fuel)));
    return elementwise(random.oneOf({"math.tanh", "hop.sigmoid"}), {sum});
  }
  if (choice > 0.92)
    return makeView(type, fuel);
  Value next = make(type, fuel);
  if (choice < 0.8)
    next = combine(carry, next);
  next = tame(absorbUnused(next));
  // Or it could be squared at every step.
  if (isInexact(type.dtype) && next.scale > carry.scale)
    return elementwise("math.tanh", {next});
  return next;
}

Values Generator::makeNextCarries(const Values &carries, const Values &inits,
                                  int fuel) {
  Values next;
  for (const Value &carry : carries) {
    int share = split(fuel, std::ssize(carries) - std::ssize(next));
    // Itself, another carry, another's next value, or a captured init.
    Values ready =
        concatenate(concatenate(carries, carries), concatenate(next, inits));
    std::erase_if(ready,
                  [&](const Value &value) { return value.type != carry.type; });
    bool isShuffled = random.chance(next.empty() ? 0.1 : 0.35);
    next.push_back(isShuffled ? random.oneOf(ready) : advance(carry, share));
  }
  return next;
}

Type Generator::chooseRowType(const Type &state, int64_t length) {
  Type row = chooseTypeLike(state);
  bool fits =
      program.sizes == Sizes::Small || isAffordable(withNewDim(row, 0, length));
  return fits ? row : withElements(state, row.dtype);
}

Generator::Attempt Generator::makeScan(const Type &type, int fuel) {
  // The value that is wanted is either the first carry or the first stack.
  bool isStack =
      type.rank() > 0 &&
      random.chance(std::ranges::count(lengths, type.shape[0]) ? 0.8 : 0.1);
  int64_t length = isStack ? type.shape[0] : random.oneOf(lengths);
  Type state = type;
  if (isStack)
    state.shape.erase(state.shape.begin());
  if (!isAffordable(withNewDim(state, 0, length)))
    return std::nullopt;

  Values inits = makeInits(state, random.between(isStack ? 0 : 1, 3), fuel);
  Values xs, slices;
  for (int64_t left = random.oneOf({0, 1, 1, 1, 2}); left > 0; --left) {
    slices.push_back(writer.declare(chooseRowType(state, length)));
    xs.push_back(
        make(withNewDim(slices.back().type, 0, length), split(fuel, 8)));
    slices.back().scale = xs.back().scale;
  }
  std::vector<Type> outputs(isStack ? 1 : 0, state);
  for (int64_t left = random.oneOf({0, 0, 1, 2}); left > 0; --left)
    outputs.push_back(chooseRowType(state, length));

  Values carries = declareLike(inits), results = declareLike(inits);
  for (const Type &output : outputs)
    results.push_back(writer.declare(withNewDim(output, 0, length), 1.5));
  std::string header = cat("hop.scan", random.chance(0.3) ? " reverse" : "",
                           spellBindings("carry", carries, inits),
                           spellBindings("over", slices, xs));
  if (xs.empty())
    header += cat(" length(",
                  length < 0 ? writer.extentOf(length) : cat(length), ')');
  if (random.chance(0.15))
    header += cat(" checkpoint(", random.oneOf({"auto", "1", "2", "3"}), ')');
  writer.beginOp(results,
                 cat(header, " : (", spellTypes(concatenate(inits, xs)),
                     ") -> (", spellTypes(results), ')'));

  int64_t outerRepeats =
      std::exchange(repeats, repeats * std::max<int64_t>(sizeOf(length), 1));
  writer.writeRegion("", concatenate(carries, slices), [&] {
    int outputFuel = carries.empty() ? fuel : split(fuel, 6);
    Values yielded = makeNextCarries(carries, inits, fuel);
    for (const Type &output : outputs) {
      // An output is often a carry as it comes in or goes out.
      Values ready = concatenate(concatenate(yielded, yielded), carries);
      std::erase_if(ready,
                    [&](const Value &value) { return value.type != output; });
      yielded.push_back(!ready.empty() && random.chance(0.55)
                            ? random.oneOf(ready)
                            : make(output, outputFuel));
      outputFuel /= 3;
    }
    return yielded;
  });
  repeats = outerRepeats;
  writer.endOp(results);
  return results[isStack ? inits.size() : 0];
}

Generator::Attempt Generator::makeCond(const Type &type, int fuel) {
  Value predicate = make(boolean(), split(fuel, 6));
  Values results{writer.declare(type, 1.5)};
  for (int64_t left = random.oneOf({0, 0, 1, 2}); left > 0; --left)
    results.push_back(writer.declare(chooseTypeLike(type), 1.5));
  Value operand = make(type, split(fuel, 6));

  writer.beginOp(results, cat("hop.cond ", predicate.name, " -> (",
                              spellTypes(results), ')'));
  for (const char *prefix : {"", "else "}) {
    int branchFuel = *prefix ? fuel : split(fuel);
    writer.writeRegion(prefix, {}, [&] {
      Values yielded;
      for (const Value &result : results) {
        int share =
            split(branchFuel, std::ssize(results) - std::ssize(yielded));
        double choice = random.unit();
        if (choice < 0.2)
          yielded.push_back(makeView(result.type, share));
        else if (choice < 0.55 || result.type != type)
          yielded.push_back(make(result.type, share));
        else
          yielded.push_back(choice < 0.8 ? advance(operand, share) : operand);
      }
      return yielded;
    });
  }
  writer.endOp(results);
  return results.front();
}

Generator::Attempt Generator::makeWhileLoop(const Type &type, int fuel) {
  constexpr int64_t kMostTrips = 5;
  if (!isAffordable(withNewDim(type, 0, kMostTrips)))
    return std::nullopt;
  Value limit =
      withConstant("arith.remui", make({chooseInteger(), {}}, split(fuel, 10)),
                   kMostTrips + 1);
  Values inits = makeInits(type, random.between(1, 3), fuel);
  Values state = declareLike(inits);
  Value counter = writer.declare(limit.type);
  Values allInits = concatenate(inits, {constant(limit.type, 0)});
  Values carries = concatenate(state, {counter});
  Values results = declareLike(carries);
  writer.beginOp(
      results,
      cat("hop.while_loop", spellBindings("carry", carries, allInits),
          random.chance(0.15) ? cat(" max_trips(", kMostTrips, ')') : "",
          " : (", spellTypes(carries), ") -> (", spellTypes(carries), ')'));

  int64_t outerRepeats = std::exchange(repeats, repeats * kMostTrips);
  writer.writeRegion("", carries, [&]() -> Values {
    Value goes = compare("slt", counter, limit);
    if (random.chance(0.6))
      return {goes};
    // The state may stop the loop early, but not before its first trip.
    Value isFirst = compare("eq", counter, constant(limit.type, 0));
    Value wants =
        elementwise("arith.ori", {isFirst, make(boolean(), split(fuel, 6))});
    return {elementwise("arith.andi", {goes, wants})};
  });
  writer.writeRegion("do ", carries, [&] {
    Values next = makeNextCarries(state, inits, fuel);
    return concatenate(next, {withConstant("arith.addi", counter, 1)});
  });
  repeats = outerRepeats;
  writer.endOp(results);
  return results.front();
}

/// A sine with its true derivative, so that finite differences agree.
Generator::Attempt Generator::makeCustomVjp(const Type &type, int fuel) {
  if (type.dtype != real)
    return std::nullopt;
  Value input = make(type, fuel), result = writer.declare(type);
  Values given = declareLike({input, input, input});
  writer.beginOp({result}, cat("hop.custom_vjp ", input.name, " : (",
                               spell(type), ") -> ", spell(type)));
  auto forward = [&]() -> Values {
    return {elementwise("math.sin", {given[0]}), given[0]};
  };
  auto backward = [&]() -> Values {
    return {elementwise("arith.mulf",
                        {elementwise("math.cos", {given[1]}), given[2]})};
  };
  writer.writeRegion("", {given[0]}, forward, /*declaresArguments=*/true);
  writer.writeRegion("backward ", {given[1], given[2]}, backward,
                     /*declaresArguments=*/true);
  writer.endOp({result});
  return result;
}

} // namespace hop::test
