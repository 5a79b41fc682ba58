//===- Generator.h - Makes a value of a given type, at random ---*- C++ -*-===//
//
// Works from the result down: to make a tensor it picks an op that can give its
// type, and makes the operands. `fuel` is roughly the number of ops to spend.
//
// Programs are kept tame, so that a mismatch means a fault: floats stay near 1
// and inside each function's domain, and meet no threshold exactly. Integers do
// as they please. Narrow floats hold small whole numbers, whose sums are exact.
//
// C++ leaves the order of a call's arguments open, so never draw twice in one.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_TEST_RANDOM_GENERATOR_H
#define HOP_TEST_RANDOM_GENERATOR_H

#include "test/random/Random.h"
#include "test/random/RandomProgram.h"
#include "test/random/Writer.h"

#include <optional>

namespace hop::test {

inline bool isNarrow(DType dtype) {
  return isFloat(dtype) && bytesOf(dtype) == 2;
}
inline bool isPlain(DType dtype) {
  return !isComplex(dtype) && !isUnsigned(dtype);
}
/// The type of the parts of a complex number, or of the bits of an unsigned
/// one.
DType plainTypeOf(DType dtype);

class Generator {
public:
  Generator(uint64_t seed, Sizes sizes, const std::set<uint64_t> &pruned);
  RandomProgram run();

private:
  /// Nothing if the op cannot give that type.
  using Attempt = std::optional<Value>;

  /// What each kind of extent is drawn from.
  struct Extents {
    Shape batches, widths, steps;
    /// Empty unless the program is to have long reductions.
    Shape terms = {};
  };

  // Generator.cpp
  Extents chooseSmallExtents();
  Extents chooseRealisticExtents() const;
  void chooseSizes();
  Type chooseType();
  Type chooseFirstResultType();
  Type chooseTypeLike(const Type &type);
  DType chooseInteger() { return random.oneOf({DType::I32, DType::I64}); }
  DType chooseComplex() const {
    return real == DType::F32 ? DType::C64 : DType::C128;
  }
  /// Any type but `real`.
  DType chooseOtherDType();
  /// A dimension that an op may mix, if there is one.
  std::optional<int64_t> chooseDim(const Type &type, bool mustBeStatic = true);
  int64_t sizeOf(int64_t extent) const;
  /// The elements of `type`, over all runs of the block being written.
  int64_t countElements(const Type &type) const;
  bool isAffordable(const Type &type) const;
  bool isAffordableProduct(const Type &lhs, int64_t columns) const;
  /// Takes a share of `fuel`, which is to be split `ways` ways.
  int split(int &fuel, int ways = 2);
  Value make(const Type &type, int fuel);
  Value makeOp(const Type &type, int fuel);
  Value makeLeaf(const Type &type);
  Attempt reuse(const std::function<bool(const Type &)> &suits);
  /// Adds in most of the block's values that nothing reads. A fault in a value
  /// shows only if a result depends on it.
  Value absorbUnused(Value value);
  bool canAdapt(const Type &from, const Type &to) const;
  Value adapt(Value value, const Type &type);

  // Elementwise.cpp
  Value constant(const Type &type, double number);
  /// A constant whose elements differ, if `type` is small and static.
  Attempt makeTable(const Type &type);
  Value elementwise(const std::string &op, const Values &operands,
                    double scale = 1);
  Value withConstant(const std::string &op, const Value &value, double number);
  Value compare(const std::string &predicate, const Value &a, const Value &b);
  Value convert(const Value &value, DType dtype);
  Value combine(const Value &a, const Value &b);
  Value add(const Value &a, const Value &b);
  /// In [0.5, 2.5].
  Value positive(const Value &value);
  Value tame(const Value &value);
  Attempt makeUnary(const Type &type, int fuel);
  Attempt makeBinary(const Type &type, int fuel);
  Attempt makeSelect(const Type &type, int fuel);
  Attempt makeConversion(const Type &type, int fuel);
  Attempt makeIdentity(const Type &type, int fuel);

  // ElementTypes.cpp
  /// The parts of a complex value, or the bits of an unsigned one.
  Values toPlain(const Value &value);
  Value fromPlain(const Values &parts, DType dtype);
  /// `elementwise` and `convert`, for types that `arith` cannot take as they
  /// are.
  Value applyToParts(const std::string &op, const Values &operands,
                     double scale);
  Value convertParts(const Value &value, DType dtype);

  // Library.cpp
  Attempt makeLibraryCall(const Type &type, int fuel);

  // Structure.cpp
  Value broadcast(const Value &value, const Type &type, const Shape &dims);
  Value transpose(const Value &value, const Shape &dims);
  Value reduce(const Value &value, const Shape &dims);
  Value matmul(const Value &lhs, int64_t columns, int fuel);
  Value update(const Value &target, int fuel);
  Value makeIndices(const Shape &shape, int64_t rows, int fuel);
  Attempt makeIota(const Type &type, int fuel);
  Attempt makeBroadcast(const Type &type, int fuel);
  Attempt makeTranspose(const Type &type, int fuel);
  Attempt makeReshape(const Type &type, int fuel);
  Attempt makeSlice(const Type &type, int fuel);
  Attempt makeConcatenate(const Type &type, int fuel);
  Attempt makePad(const Type &type, int fuel);
  Attempt makeFlip(const Type &type, int fuel);
  Attempt makeReduction(const Type &type, int fuel);
  Attempt makeMatmul(const Type &type, int fuel);
  Attempt makeLongReduction(const Type &type, int fuel);
  Attempt makeDynamicSlice(const Type &type, int fuel);
  Attempt makeUpdate(const Type &type, int fuel);
  Attempt makeGather(const Type &type, int fuel);
  Attempt makeScatter(const Type &type, int fuel);
  Value makeView(const Type &type, int fuel);

  // ControlFlow.cpp
  Values makeInits(const Type &first, int64_t count, int &fuel);
  Values makeNextCarries(const Values &carries, const Values &inits, int fuel);
  Value advance(const Value &carry, int fuel);
  /// The type of one step's part of a scan's input or output.
  Type chooseRowType(const Type &state, int64_t length);
  Values declareLike(const Values &values);
  Attempt makeScan(const Type &type, int fuel);
  Attempt makeCond(const Type &type, int fuel);
  Attempt makeWhileLoop(const Type &type, int fuel);
  Attempt makeCustomVjp(const Type &type, int fuel);

  Random random;
  const std::set<uint64_t> &pruned;
  RandomProgram program;
  Writer writer;

  DType real = DType::F64;
  /// The extents that types are built from. Few, so that they often match.
  int64_t batch = 1;
  Shape widths, lengths;
  /// The extent of a long reduction, if the program has any.
  std::optional<int64_t> manyTerms;
  /// Whether ops avoid mixing the rows of the batch, so threads can split it.
  bool keepsRowsApart = false;
  /// How often the block being written may run.
  int64_t repeats = 1;
};

} // namespace hop::test

#endif // HOP_TEST_RANDOM_GENERATOR_H
