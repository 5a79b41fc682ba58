//===- Random.cpp - The generators of JAX and XLA, bit for bit ------------===//

#include "hop/random.h"
#include "api/Types.h"
#include "lib/import/stablehlo/Combiner.h"
#include "lib/import/stablehlo/Importer.h"
#include "lib/import/stablehlo/Tensors.h"
#include "llvm/ADT/StringSwitch.h"

namespace hop::stablehlo {

using namespace tracer;
using llvm::StringRef;

static Tensor joinWords(const Tensor &high, const Tensor &low) {
  return (astype(high, DType::U64) << 32) | astype(low, DType::U64);
}
static Tensor highWord(const Tensor &x) { return astype(x >> 32, DType::U32); }
static Tensor lowWord(const Tensor &x) { return astype(x, DType::U32); }

//===----------------------------------------------------------------------===//
// JAX's Threefry
//===----------------------------------------------------------------------===//

namespace {

/// Runs a function of integers as if each argument had one element. It knows
/// only the few ops that a cipher needs, and gives up at any other.
class TrialRun {
public:
  using Words = llvm::SmallVector<uint64_t, 4>;
  using Results = std::optional<std::vector<Words>>;

  explicit TrialRun(const Program &program) : program(program) {}
  Results run(mlir::Region &region, const std::vector<Words> &arguments);

private:
  Results runOp(mlir::Operation *op, std::vector<Words> operands);

  const Program &program;
  llvm::DenseMap<Value, Words> values;
  int64_t stepsLeft = 1000;
};

} // namespace

static std::optional<uint64_t> calculate(StringRef name, uint64_t a,
                                         uint64_t b) {
  return llvm::StringSwitch<std::optional<uint64_t>>(name)
      .Case("stablehlo.add", a + b)
      .Case("stablehlo.subtract", a - b)
      .Case("stablehlo.or", a | b)
      .Case("stablehlo.xor", a ^ b)
      .Case("stablehlo.shift_left", b < 64 ? a << b : 0)
      .Case("stablehlo.shift_right_logical", b < 64 ? a >> b : 0)
      .Default(std::nullopt);
}

/// Whether `op` keeps each word whole, and where NumPy's broadcasting puts it.
static bool passesWordsOn(mlir::Operation *op) {
  if (op->getNumOperands() != 1)
    return false;
  auto type = mlir::dyn_cast<mlir::ShapedType>(op->getOperand(0).getType());
  if (nameOf(op) == "stablehlo.reshape")
    return type && type.hasStaticShape() && type.getNumElements() == 1;
  if (nameOf(op) != "stablehlo.broadcast_in_dim")
    return nameOf(op) == "stablehlo.convert";
  auto axes = mlir::dyn_cast_if_present<mlir::DenseI64ArrayAttr>(
      findAttribute(op, "broadcast_dimensions"));
  auto result = mlir::cast<mlir::ShapedType>(op->getResult(0).getType());
  return axes && llvm::equal(axes.asArrayRef(),
                             llvm::seq(result.getRank() - axes.size(),
                                       result.getRank()));
}

/// Whether a trial on 32 bits tells what `op` computes. Only the counter of a
/// loop, which is a scalar with a sign, may be wider.
static bool givesWords(mlir::Operation *op) {
  auto type = op->getNumResults() == 1
                  ? mlir::dyn_cast<mlir::ShapedType>(op->getResult(0).getType())
                  : nullptr;
  if (!type)
    return false;
  mlir::Type element = type.getElementType();
  return element.isInteger(32) || getDirection(op) == "LT" ||
         (element.isSignlessInteger(64) && type.getRank() == 0);
}

TrialRun::Results TrialRun::runOp(mlir::Operation *op,
                                  std::vector<Words> operands) {
  StringRef name = nameOf(op);
  if (mlir::Region *callee = program.findCallee(op))
    return name == "func.call" ? run(*callee, operands) : std::nullopt;
  if (name == "stablehlo.while" && op->getNumRegions() == 2) {
    Results carries = operands;
    while (carries) {
      Results goes = run(op->getRegion(0), *carries);
      if (goes != std::vector<Words>{{1}})
        return goes ? carries : std::nullopt;
      carries = run(op->getRegion(1), *carries);
    }
    return std::nullopt;
  }
  if (!givesWords(op))
    return std::nullopt;
  if (auto numbers = mlir::dyn_cast_if_present<mlir::DenseIntElementsAttr>(
          findAttribute(op, "value"));
      name == "stablehlo.constant" && numbers && uint64_t(numbers.size()) <= 4)
    return std::vector{
        llvm::map_to_vector<4>(numbers, [](const llvm::APInt &number) {
          return number.getLimitedValue();
        })};
  if (auto starts = mlir::dyn_cast_if_present<mlir::DenseI64ArrayAttr>(
          findAttribute(op, "start_indices"));
      name == "stablehlo.slice" && starts && starts.size() == 1 &&
      operands.size() == 1 && operands[0].size() > 1 &&
      uint64_t(starts[0]) < operands[0].size())
    return std::vector{Words{operands[0][starts[0]]}};

  if (llvm::any_of(operands, [](Words &words) { return words.size() != 1; }))
    return std::nullopt;
  if (passesWordsOn(op))
    return operands;
  if (operands.size() != 2)
    return std::nullopt;
  uint64_t a = operands[0][0], b = operands[1][0];
  std::optional<uint64_t> result =
      getDirection(op) == "LT" ? a < b : calculate(name, a, b);
  if (!result)
    return std::nullopt;
  return std::vector{Words{*result & UINT32_MAX}};
}

TrialRun::Results TrialRun::run(mlir::Region &region,
                                const std::vector<Words> &arguments) {
  auto bind = [&](mlir::ValueRange names, const Results &given) {
    if (!given || given->size() != names.size())
      return false;
    for (auto [name, words] : llvm::zip(names, *given))
      values[name] = words;
    return true;
  };
  if (!bind(region.getArguments(), arguments))
    return std::nullopt;
  for (mlir::Operation &op : region.front()) {
    std::vector<Words> operands;
    for (Value operand : op.getOperands())
      operands.push_back(values.lookup(operand));
    if (--stepsLeft < 0)
      break;
    if (&op == &region.front().back())
      return operands;
    if (!bind(op.getResults(), runOp(&op, operands)))
      break;
  }
  return std::nullopt;
}

/// A name proves nothing, so the function must also give the cipher's answer
/// for the digits of pi, as published with Random123.
static bool isThreefry(const Node &node) {
  mlir::Region &body = node.callee();
  auto name = mlir::dyn_cast_if_present<mlir::StringAttr>(
      findAttribute(body.getParentOp(), "sym_name"));
  return name && name.getValue().starts_with("threefry2x32") &&
         TrialRun(node.importer.program)
                 .run(body, {{0x13198a2e},
                             {0x03707344},
                             {0x243f6a88},
                             {0x85a308d3}}) ==
             std::vector<TrialRun::Words>{{0xc4923a9c}, {0x483df7a0}};
}

std::optional<Tensors> traceThreefryCall(const Node &node) {
  const Tensors &in = node.operands;
  auto isWords = [](const Tensor &x) { return x.dtype() == DType::U32; };
  if (in.size() != 4 || !llvm::all_of(in, isWords) || !isThreefry(node))
    return std::nullopt;
  Tensor bits = threefry(joinWords(in[0], in[1]), joinWords(in[2], in[3]));
  return Tensors{highWord(bits), lowWord(bits)};
}

//===----------------------------------------------------------------------===//
// XLA's generators
//===----------------------------------------------------------------------===//

/// Gives the bits, of 32 or 64 each, and the number of counters used up.
using Draw = std::pair<Tensor, int64_t>;

/// XLA takes the low half of a u64 for the first word, and Hop the high one.
static Tensor swapWords(const Tensor &x) { return (x << 32) | (x >> 32); }

static Draw drawThreefry(const Tensor &key, const Tensor &counter,
                         const Shape &shape, bool isWide) {
  auto encipher = [&](const Shape &extents) {
    Tensor counters = counter + arange(*countElements(extents), DType::U64);
    return reshape(threefry(swapWords(key), swapWords(counters)), extents);
  };
  if (isWide)
    return {swapWords(encipher(shape)), *countElements(shape)};
  if (shape.empty())
    return {highWord(encipher(shape)), 1};
  // The two words are neighbours along the first even axis, or the longest.
  auto split = llvm::find_if(shape, [](int64_t size) { return size % 2 == 0; });
  int64_t axis =
      (split == shape.end() ? llvm::max_element(shape) : split) - shape.begin();
  Shape half = shape, whole = shape;
  half[axis] = (shape[axis] + 1) / 2;
  whole[axis] = 2 * half[axis];
  Tensor pairs = encipher(half);
  Tensor words = stack({highWord(pairs), lowWord(pairs)}, axis + 1);
  return {indexAlong(reshape(words, whole), axis, Slice{.stop = shape[axis]}),
          *countElements(half)};
}

/// Philox-4x32 of 10 rounds, on a counter of 128 bits.
static Draw drawPhilox(const Tensor &key, const Tensor &low, const Tensor &high,
                       const Shape &shape, bool isWide) {
  int64_t count = *countElements(shape);
  int64_t blocks = llvm::divideCeilSigned(count, isWide ? 2 : 4);
  Tensor lows = low + arange(blocks, DType::U64);
  Tensor highs = where(lows < low, high + 1, high);
  Tensors x{lowWord(lows), highWord(lows), lowWord(highs), highWord(highs)};
  Tensor first = lowWord(key), second = highWord(key);
  for (int round = 0; round < 10; ++round) {
    Tensor left = astype(x[0], DType::U64) * 0xD2511F53;
    Tensor right = astype(x[2], DType::U64) * 0xCD9E8D57;
    x = {highWord(right) ^ x[1] ^ first, lowWord(right),
         highWord(left) ^ x[3] ^ second, lowWord(left)};
    first += 0x9E3779B9;
    second += 0xBB67AE85;
  }
  if (isWide)
    x = {joinWords(x[1], x[0]), joinWords(x[3], x[2])};
  return {reshape(reshape(stack(x, 1), {-1})[Slice{.stop = count}], shape),
          blocks};
}

/// The state is a key and a counter. XLA's default is Philox.
static Tensors generateBits(const Node &node) {
  const Tensor &state = node.operand(0);
  const Type &type = node.resultType(1);
  StringRef algorithm = node.keyword("rng_algorithm");
  bool isThreefry = algorithm == "THREE_FRY";
  if (!isThreefry && algorithm != "PHILOX" && algorithm != "DEFAULT")
    fail("there is no algorithm called ", algorithm.str());
  bool isLong = !isThreefry && state.shape() == Shape{3};
  if (state.type() != Type{DType::U64, {isLong ? 3 : 2}})
    fail("a ", state.type(), " is no state for ", algorithm.str());
  if (!isInteger(type.dtype) || llvm::is_contained(type.shape, dynamic))
    fail("expected to give integers of a static shape, but got ", type);

  Tensor key = state[0], low = state[1], high = isLong ? state[2] : key;
  bool isWide = bytesOf(type.dtype) == 8;
  auto [bits, used] = isThreefry
                          ? drawThreefry(key, low, type.shape, isWide)
                          : drawPhilox(key, low, high, type.shape, isWide);
  Tensors next{key, low + used};
  if (isLong)
    next.push_back(where(next[1] < low, high + 1, high));
  return {stack(next), astype(bits, type.dtype)};
}

OpRules getRandomRules() {
  return {{"stablehlo.rng_bit_generator", 1, generateBits}};
}

} // namespace hop::stablehlo
