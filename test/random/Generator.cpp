//===- Generator.cpp - Sizes, leaves and the choice of an op --------------===//

#include "test/random/Generator.h"

#include <algorithm>
#include <cmath>

namespace hop::test {

RandomProgram generateProgram(uint64_t seed, Sizes sizes,
                              const std::set<uint64_t> &pruned) {
  return Generator(seed, sizes, pruned).run();
}

Generator::Generator(uint64_t seed, Sizes sizes,
                     const std::set<uint64_t> &pruned)
    : random(Random(seed).next()), pruned(pruned) {
  program.seed = seed;
  program.sizes = sizes;
}

RandomProgram Generator::run() {
  real = random.chance(0.6) ? DType::F64 : DType::F32;
  program.suitsFiniteDifferences = real == DType::F64;
  keepsRowsApart = random.chance(0.5);
  chooseSizes();

  Type first = chooseFirstResultType();
  Values results{make(first, random.between(4, 36))};
  if (random.chance(0.3)) {
    Type second = chooseType();
    results.push_back(make(second, random.between(0, 8)));
  }
  if (manyTerms) {
    // As a result it is not scaled down, so that one lost term shows.
    Attempt total;
    while (!total)
      total = makeLongReduction(withElements(chooseType(), real), 3);
    results.push_back(*total);
  }
  // The other results of loops and branches, or they would be optimised away.
  for (const Value &value : writer.getScopes().front()) {
    bool isReturned = std::ranges::count(results, value.name, &Value::name);
    if (random.chance(isReturned || writer.isUsed(value) ? 0.02 : 0.75))
      results.push_back(value);
  }
  for (Value &result : results)
    result = isComplex(result.type.dtype) ? convert(result, real) : result;
  program.text = writer.finish(results);
  program.argumentTypes = typesOf(writer.getArguments());
  return program;
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

Generator::Extents Generator::chooseSmallExtents() {
  Shape batches{1, 2, 3, 4, 6}, sizes{1, 2, 3, 4, 5},
      steps{0, 1, 2, 2, 3, 3, 3, 5, 5, 7};
  if (double size = random.unit(); size > 0.85) {
    batches = {1, 16, 32, 64, 67};
    sizes = {16, 48, 64, 100, 130};
  } else if (size > 0.55) {
    batches = {1, 3, 4, 6, 12, 20};
    sizes = {1, 7, 8, 16, 17, 24, 33};
  } else if (size < 0.03) {
    sizes = batches = {0, 2};
  }
  if (random.chance(0.12))
    steps = {1, 3, 33, 70, 150};
  return {batches, sizes, steps};
}

/// Only one kind of extent is large at a time, or the interpreter would take
/// minutes. The kinds take turns, so that any five seeds in a row have them
/// all. Some batches have factors, since threads take equal parts of one.
Generator::Extents Generator::chooseRealisticExtents() const {
  const Extents kinds[] = {
      {.batches = {6, 17, 24, 37},
       .widths = {17, 37, 129, 129, 513},
       .steps = {2, 3, 5, 17}},
      {.batches = {129, 513}, .widths = {17, 37, 129}, .steps = {2, 3, 5}},
      {.batches = {1, 6, 12, 17},
       .widths = {3, 17, 37},
       .steps = {37, 129, 513}},
      {.batches = {1, 3, 6, 17},
       .widths = {3, 17, 37},
       .steps = {1, 2, 3},
       .terms = {513, 4099, 4099}},
      {.batches = {1, 2, 3},
       .widths = {1, 3, 5, 17},
       .steps = {1, 2, 3},
       .terms = {20011, 100003}}};
  return kinds[program.seed % std::size(kinds)];
}

void Generator::chooseSizes() {
  auto [batches, sizes, steps, terms] = program.sizes == Sizes::Small
                                            ? chooseSmallExtents()
                                            : chooseRealisticExtents();

  // A second call tries the same code with other values for each `?`.
  program.calls.resize(2);
  auto choose = [&](const Shape &options, double dynamicChance) {
    if (!random.chance(dynamicChance))
      return random.oneOf(options);
    int64_t symbol = -1 - std::ssize(program.calls.front());
    for (std::map<int64_t, int64_t> &call : program.calls)
      call[symbol] = random.oneOf(options);
    return symbol;
  };
  batch = choose(batches, 0.15);
  widths = {choose(sizes, 0.04), choose(sizes, 0)};
  lengths = {choose(steps, 0.5), choose({0, 1, 2, 2, 3, 3, 5}, 0.3)};
  if (lengths[0] < 0 && lengths[1] < 0 && random.chance(0.5)) {
    for (std::map<int64_t, int64_t> &call : program.calls)
      call[lengths[1]] = (call[lengths[0]] + 1) / 2;
    writer.defineAsHalf(lengths[1], lengths[0]);
  }
  if (!terms.empty())
    manyTerms = choose(terms, 0.4);
}

Type Generator::chooseType() {
  int64_t width = random.oneOf(widths), other = random.oneOf(widths);
  Shape shape = random.oneOf<Shape>({{batch, width},
                                     {batch, width},
                                     {batch, width},
                                     {batch, width},
                                     {width, batch},
                                     {batch},
                                     {width},
                                     {},
                                     {other, width},
                                     {batch, 2, width}});
  return {random.chance(0.72) ? real : chooseOtherDType(), shape};
}

Type Generator::chooseFirstResultType() {
  while (true) {
    Type type = withElements(chooseType(), real);
    if (random.chance(0.25))
      type = withNewDim(type, 0, random.oneOf(lengths));
    // Or many large programs would only return an argument.
    if (program.sizes == Sizes::Small || isAffordable(type))
      return type;
  }
}

Type Generator::chooseTypeLike(const Type &type) {
  if (random.chance(0.5))
    return type;
  Type other = chooseType();
  return isAffordable(other) ? other : withElements(type, other.dtype);
}

std::optional<int64_t> Generator::chooseDim(const Type &type,
                                            bool mustBeStatic) {
  Shape dims;
  for (int64_t dim = 0; dim < type.rank(); ++dim) {
    int64_t extent = type.shape[dim];
    if ((extent >= 0 || !mustBeStatic) && !(keepsRowsApart && extent == batch))
      dims.push_back(dim);
  }
  if (dims.empty())
    return std::nullopt;
  return random.oneOf(dims);
}

/// The most that an extent will be.
int64_t Generator::sizeOf(int64_t extent) const {
  if (extent >= 0)
    return extent;
  return std::max(program.calls[0].at(extent), program.calls[1].at(extent));
}

int64_t Generator::countElements(const Type &type) const {
  int64_t elements = repeats;
  for (int64_t extent : type.shape)
    elements *= std::max<int64_t>(sizeOf(extent), 1);
  return elements;
}

bool Generator::isAffordable(const Type &type) const {
  int64_t most = program.sizes == Sizes::Small ? 100'000 : 400'000;
  return type.rank() <= 4 && countElements(type) <= most;
}

bool Generator::isAffordableProduct(const Type &lhs, int64_t columns) const {
  constexpr int64_t kMostMultiplyAdds = 30'000'000;
  return countElements(lhs) * sizeOf(columns) <= kMostMultiplyAdds;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

int Generator::split(int &fuel, int ways) {
  int share = random.between(0, std::max(2 * fuel / ways, 0));
  share = std::min(share, fuel);
  fuel -= share;
  return share;
}

Value Generator::make(const Type &type, int fuel) {
  // Each expression has a stream of its own, so pruning one spares the others.
  uint64_t expression = random.next();
  if (pruned.contains(expression))
    return writer.addArgument(type);
  program.expressions.push_back(expression);
  Random outer = std::exchange(random, Random(expression));
  Value value = fuel > 0 && isAffordable(type) ? tame(makeOp(type, fuel - 1))
                                               : makeLeaf(type);
  random = outer;
  return value;
}

Value Generator::makeOp(const Type &type, int fuel) {
  struct Option {
    Attempt (Generator::*make)(const Type &, int);
    double weight;
  };
  // Ample fuel goes to control flow, three levels deep at most.
  double control = writer.getScopes().size() > 3 ? 0 : fuel * fuel / 12.0;
  const Option options[] = {
      {&Generator::makeScan, 3 * control},
      {&Generator::makeCond, control},
      {&Generator::makeWhileLoop, control},
      {&Generator::makeCustomVjp, 0.4},
      {&Generator::makeUnary, 5},
      {&Generator::makeBinary, 10},
      {&Generator::makeSelect, 1.5},
      {&Generator::makeConversion, 1.5},
      {&Generator::makeIdentity, 0.7},
      {&Generator::makeLibraryCall, 1.2},
      {&Generator::makeIota, 0.3},
      {&Generator::makeBroadcast, 2},
      {&Generator::makeTranspose, 1},
      {&Generator::makeReshape, 1},
      {&Generator::makeSlice, 1.5},
      {&Generator::makeConcatenate, 1.5},
      {&Generator::makePad, 1},
      {&Generator::makeFlip, 1},
      {&Generator::makeReduction, 3},
      {&Generator::makeMatmul, 4},
      {&Generator::makeLongReduction, manyTerms ? 6.0 : 0},
      {&Generator::makeDynamicSlice, 1.5},
      {&Generator::makeUpdate, 2},
      {&Generator::makeGather, 1},
      {&Generator::makeScatter, 1}};
  double total = 0;
  for (const Option &option : options)
    total += option.weight;
  while (true) {
    const Option *option = options;
    for (double left = random.unit() * total; left >= option->weight; ++option)
      left -= option->weight;
    if (Attempt value = (this->*option->make)(type, fuel))
      return *value;
  }
}

/// Prefers values that are near, and that nothing has used yet.
Generator::Attempt
Generator::reuse(const std::function<bool(const Type &)> &suits) {
  Attempt best;
  double bestScore = 0, nearness = 0;
  Random scores(random.next());
  for (const Values &scope : writer.getScopes()) {
    nearness += 0.25;
    for (const Value &value : scope) {
      double score =
          scores.unit() + nearness + (writer.isUsed(value) ? 0 : 0.5);
      if (suits(value.type) && score > bestScore) {
        best = value;
        bestScore = score;
      }
    }
  }
  return best;
}

Value Generator::makeLeaf(const Type &type) {
  auto isSame = [&](const Type &other) { return other == type; };
  auto adapts = [&](const Type &other) {
    return canAdapt(other, type) &&
           (isInexact(other.dtype) || !isInexact(type.dtype));
  };
  if (random.chance(0.06))
    return constant(type, random.oneOf({0, 0, 1, -2}));
  if (Attempt table = random.chance(0.05) ? makeTable(type) : std::nullopt)
    return *table;
  if (Attempt same = random.chance(0.75) ? reuse(isSame) : std::nullopt)
    return tame(*same);
  if (Attempt other = random.chance(0.45) ? reuse(adapts) : std::nullopt)
    return tame(adapt(*other, type));
  return writer.addArgument(type);
}

Value Generator::absorbUnused(Value value) {
  Values block = writer.getScopes().back();
  for (const Value &other : block) {
    if (other.name != value.name && !writer.isUsed(other) &&
        canAdapt(other.type, value.type) && random.chance(0.7))
      value = add(value, tame(adapt(other, value.type)));
  }
  return value;
}

bool Generator::canAdapt(const Type &from, const Type &to) const {
  return !keepsRowsApart || std::ranges::count(from.shape, batch) <=
                                std::ranges::count(to.shape, batch);
}

/// Keeps the dimensions that both types have, and reduces or adds the others.
Value Generator::adapt(Value value, const Type &type) {
  Shape surplus, places;
  for (int64_t from = 0; from < value.type.rank(); ++from) {
    int64_t to = 0;
    while (to < type.rank() && (type.shape[to] != value.type.shape[from] ||
                                std::ranges::count(places, to) != 0))
      ++to;
    if (to == type.rank())
      surplus.push_back(from);
    else
      places.push_back(to);
  }
  if (!surplus.empty())
    value = tame(reduce(value, surplus));
  value = convert(value, type.dtype);

  Shape sorted = places, order;
  std::ranges::sort(sorted);
  for (int64_t to : sorted)
    order.push_back(std::ranges::find(places, to) - places.begin());
  if (sorted != places)
    value = transpose(value, order);
  return value.type == type ? value : broadcast(value, type, sorted);
}

} // namespace hop::test
