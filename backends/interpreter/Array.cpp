//===- Array.cpp - The interpreter's values -------------------------------===//

#include "backends/interpreter/Array.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <stdexcept>

namespace mlir::hop::interpreter {

int64_t countElements(Ints shape) {
  if (llvm::is_contained(shape, 0))
    return 0;
  int64_t count = 1;
  for (int64_t extent : shape) {
    if (llvm::MulOverflow(count, extent, count))
      throw std::length_error("too many elements");
  }
  return count;
}

Array::Array(DType type, Ints shape, Scalar fill)
    : type(type), shape(shape), elements(std::make_shared<std::vector<Scalar>>(
                                    countElements(shape), fill)) {}

llvm::MutableArrayRef<Scalar> Array::write() {
  if (elements.use_count() > 1)
    elements = std::make_shared<std::vector<Scalar>>(*elements);
  return *elements;
}

Array Array::reshaped(Ints newShape) const {
  Array result = *this;
  result.shape.assign(newShape);
  return result;
}

Array Array::load(DType type, Ints shape, const void *data) {
  Array array(type, shape);
  visitRealDType(type, [&]<typename T>(T) {
    // Any byte but 0 is true.
    std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> stored;
    for (auto [i, element] : llvm::enumerate(array.write())) {
      std::memcpy(&stored, static_cast<const char *>(data) + i * sizeof(T),
                  sizeof(T));
      element = toScalar<T>(stored);
    }
  });
  return array;
}

void Array::store(void *data) const {
  visitRealDType(type, [&]<typename T>(T stored) {
    for (auto [i, element] : llvm::enumerate(*elements)) {
      stored = fromScalar<T>(element);
      std::memcpy(static_cast<char *>(data) + i * sizeof(T), &stored,
                  sizeof(T));
    }
  });
}

} // namespace mlir::hop::interpreter
