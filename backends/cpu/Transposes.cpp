//===- Transposes.cpp - Blocks that are transposed in registers -----------===//

#include "backends/cpu/Transposes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::hop {

/// A vector whose lane `i` is lane `source(i)` of `first` and `second` in a
/// row.
static Value shuffle(CodeBuilder &b, Value first, Value second, int64_t lanes,
                     function_ref<int64_t(int64_t)> source) {
  return vector::ShuffleOp::create(
      b, first, second, llvm::map_to_vector(llvm::seq(lanes), source));
}

SmallVector<Value> loadTransposed(CodeBuilder &b, VectorType type,
                                  int64_t count, Value pointer, Value stride,
                                  bool isReadOnly) {
  int64_t lanes = type.getNumElements();
  Type element = type.getElementType();
  auto vectors = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return b.load(VectorType::get(count, element),
                  b.advance(pointer, element, b.mul(stride, b.i64(lane))),
                  isReadOnly);
  });
  for (int64_t width = 2 * count; width <= lanes; width *= 2) {
    for (int64_t i : llvm::seq(std::ssize(vectors) / 2))
      vectors[i] = shuffle(b, vectors[2 * i], vectors[2 * i + 1], width,
                           [](int64_t lane) { return lane; });
    vectors.truncate(vectors.size() / 2);
  }
  // Each round moves the even elements of the block ahead of the odd ones.
  for (int64_t sorted = 1; sorted < count; sorted *= 2) {
    SmallVector<Value> next;
    for (int64_t parity : {0, 1}) {
      for (int64_t i = 0; i < count; i += 2)
        next.push_back(
            shuffle(b, vectors[i], vectors[i + 1], lanes,
                    [&](int64_t lane) { return 2 * lane + parity; }));
    }
    vectors = next;
  }
  return SmallVector<Value>(vectors);
}

void storeTransposed(CodeBuilder &b, SmallVector<Value> vectors, Value pointer,
                     Value stride) {
  auto type = cast<VectorType>(vectors.front().getType());
  int64_t lanes = type.getNumElements(), count = std::ssize(vectors);
  // Each round interleaves the two halves of the block.
  for (int64_t mixed = 1; mixed < count; mixed *= 2) {
    SmallVector<Value> next;
    for (int64_t i : llvm::seq(count / 2)) {
      for (int64_t first : {int64_t(0), lanes / 2})
        next.push_back(shuffle(
            b, vectors[i], vectors[i + count / 2], lanes,
            [&](int64_t lane) { return first + lane / 2 + lane % 2 * lanes; }));
    }
    vectors = next;
  }
  for (int64_t lane : llvm::seq(lanes)) {
    Value source = vectors[lane * count / lanes];
    b.store(
        shuffle(b, source, source, count,
                [&](int64_t i) { return lane * count % lanes + i; }),
        b.advance(pointer, type.getElementType(), b.mul(stride, b.i64(lane))));
  }
}

} // namespace mlir::hop
