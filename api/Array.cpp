//===- Array.cpp - Data in the host's memory ------------------------------===//

#include "hop/array.h"
#include "api/Messages.h"
#include "api/Types.h"
#include "runtime/CallContext.h"
#include "runtime/HugePages.h"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace hop {

Array::Array(Type type) : elementsType(std::move(type)) {
  std::optional<int64_t> size = countElements(shape());
  if (!size || llvm::is_contained(shape(), dynamic))
    throw Error(text("an array cannot have the type ", elementsType,
                     ": its extents must be known, not negative, and small "
                     "enough to address"));
  count = *size;
}

Array Array::uninitialized(Type type) {
  Array array(std::move(type));
  // Aligning by hand is several times as fast as aligned_alloc.
  size_t room = array.bytes() + mlir::hop::kBufferAlignment;
  void *block = std::malloc(room);
  if (!block)
    throw Error(text("out of memory for a ", array.type(), ", which takes ",
                     array.bytes(), " bytes"));
  mlir::hop::preferHugePages(block, room);
  array.owner = std::shared_ptr<void>(block, std::free);
  array.elements =
      std::align(mlir::hop::kBufferAlignment, array.bytes(), block, room);
  return array;
}

Array Array::zeros(Type type) {
  Array array = uninitialized(std::move(type));
  std::memset(array.mutableData(), 0, array.bytes());
  return array;
}

Array Array::borrow(const void *data, Type type,
                    std::shared_ptr<const void> owner) {
  Array array(std::move(type));
  if (!data && array.size() != 0)
    throw Error(text("cannot borrow a ", array.type(), " from a null pointer"));
  array.elements = data;
  array.owner = std::move(owner);
  array.isBorrowed = true;
  return array;
}

bool hasDenseStrides(const Array &view, std::span<const int64_t> strides) {
  const Shape &shape = view.shape();
  if (strides.size() != shape.size())
    throw Error(text("a ", view.type(), " needs ",
                     counted(view.rank(), "stride"), ", but got ",
                     strides.size()));
  if (view.size() == 0)
    return true;
  int64_t expected = 1;
  for (size_t dim = shape.size(); dim-- > 0; expected *= shape[dim]) {
    if (shape[dim] != 1 && strides[dim] != expected)
      return false;
  }
  return true;
}

/// Appends the elements to `out`, in row-major order.
template <typename T>
static void copyStrided(const T *from, std::span<const int64_t> shape,
                        std::span<const int64_t> strides, T *&out) {
  for (int64_t i = 0; i < shape.front(); ++i) {
    const T *row = from + i * strides.front();
    if (shape.size() == 1)
      *out++ = *row;
    else
      copyStrided(row, shape.subspan(1), strides.subspan(1), out);
  }
}

Array Array::fromStrided(const void *data, Type type,
                         std::span<const int64_t> strides,
                         std::shared_ptr<const void> owner) {
  Array view = borrow(data, std::move(type), std::move(owner));
  if (hasDenseStrides(view, strides))
    return view;
  Array dense = uninitialized(view.type());
  visitAnyDType(view.dtype(), [&]<typename T>(T) {
    T *out = dense.mutableValues<T>().data();
    copyStrided(static_cast<const T *>(data), view.shape(), strides, out);
  });
  return dense;
}

void *Array::mutableData() {
  if (isBorrowed)
    throw Error("a borrowed array is read-only: write to its clone() instead");
  return const_cast<void *>(elements);
}

void Array::checkSize(size_t expected) const {
  if (count != expected)
    throw Error(text("a ", type(), " has ", counted(count, "element"), ", not ",
                     expected));
}

void Array::checkDType(DType expected) const {
  if (dtype() != expected)
    throw Error(text("the elements of a ", type(), " are not ", expected,
                     ": convert them with astype()"));
}

Array Array::clone() const {
  Array copy = uninitialized(type());
  if (count != 0)
    std::memcpy(copy.mutableData(), data(), bytes());
  return copy;
}

template <typename To, typename From>
static To convertElement(From value) {
  if constexpr (isComplex(dtypeOf<From>) && !isComplex(dtypeOf<To>)) {
    if constexpr (std::same_as<To, bool>)
      return value != From();
    else
      return convertElement<To>(value.real());
  } else if constexpr (isComplex(dtypeOf<To>) && !isComplex(dtypeOf<From>)) {
    return convertElement<typename To::value_type>(value);
  } else if constexpr (isFloat(dtypeOf<From>) && isInteger(dtypeOf<To>)) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value))
      return 0;
    if (value <= static_cast<double>(Limits::min()))
      return Limits::min();
    if (value >= static_cast<double>(Limits::max()))
      return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value); // NOLINT(bugprone-signed-char-misuse)
  }
}

Array Array::astype(DType to) const {
  Array result = uninitialized({to, shape()});
  visitAnyDType(dtype(), [&]<typename From>(From) {
    visitAnyDType(to, [&]<typename To>(To) {
      std::ranges::transform(values<From>(), result.mutableValues<To>().begin(),
                             convertElement<To, From>);
    });
  });
  return result;
}

template <typename T>
static void printElement(std::ostream &stream, T value) {
  if constexpr (std::same_as<T, bool>) {
    stream << (value ? "true" : "false");
  } else if constexpr (isComplex(dtypeOf<T>)) {
    printElement(stream, value.real());
    stream << (std::signbit(value.imag()) && !std::isnan(value.imag()) ? ""
                                                                       : "+");
    printElement(stream, value.imag());
    stream << 'j';
  } else if constexpr (!std::is_arithmetic_v<T>) {
    printElement<float>(stream, value);
  } else if (std::isnan(value)) {
    stream << "nan"; // Its sign means nothing, and differs between targets.
  } else {
    char digits[32];
    stream.write(digits,
                 std::to_chars(digits, std::end(digits), value).ptr - digits);
  }
}

/// Prints the elements at `next`, nested in brackets, and moves past them.
template <typename T>
static void printNested(std::ostream &stream, std::span<const int64_t> shape,
                        const T *&next) {
  if (shape.empty())
    return printElement(stream, *next++);
  stream << '[';
  for (int64_t i = 0; i < shape.front(); ++i) {
    stream << (i == 0 ? "" : ", ");
    printNested(stream, shape.subspan(1), next);
  }
  stream << ']';
}

std::ostream &operator<<(std::ostream &stream, const Array &array) {
  stream << array.type() << ' ';
  if (array.size() == 0)
    return stream << "[]";
  visitAnyDType(array.dtype(), [&]<typename T>(T) {
    const T *next = array.values<T>().data();
    printNested(stream, array.shape(), next);
  });
  return stream;
}

} // namespace hop
