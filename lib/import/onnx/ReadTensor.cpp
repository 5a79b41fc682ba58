//===- ReadTensor.cpp - Stored tensors, in each of their forms ------------===//

#include "lib/import/onnx/ReadTensor.h"
#include "api/Types.h"
#include "lib/import/Support.h"
#include "lib/import/onnx/Node.h"
#include "lib/import/onnx/onnx.pb.h"

#include <bit>
#include <cstring>
#include <fstream>

namespace hop::onnx {

namespace fs = std::filesystem;
using ::onnx::TensorProto;

static_assert(std::endian::native == std::endian::little,
              "raw data is copied as it is stored");

namespace {
struct ElementType {
  std::string_view name;
  std::optional<DType> dtype = {};
};
} // namespace

/// In the order of `TensorProto.DataType`.
static constexpr ElementType kElementTypes[] = {
    {"undefined"},
    {"float", DType::F32},
    {"uint8", DType::U8},
    {"int8", DType::I8},
    {"uint16", DType::U16},
    {"int16", DType::I16},
    {"int32", DType::I32},
    {"int64", DType::I64},
    {"string"},
    {"bool", DType::Bool},
    {"float16", DType::F16},
    {"double", DType::F64},
    {"uint32", DType::U32},
    {"uint64", DType::U64},
    {"complex64", DType::C64},
    {"complex128", DType::C128},
    {"bfloat16", DType::BF16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
    {"float6e2m3"},
    {"float6e3m2"},
};

static bool isListed(int64_t code) {
  return code >= 0 && code < std::ssize(kElementTypes);
}

std::optional<DType> findDType(int64_t code) {
  return isListed(code) ? kElementTypes[code].dtype : std::nullopt;
}

std::string nameElementType(int64_t code) {
  return isListed(code) ? text(kElementTypes[code].name) : text(code);
}

DType dtypeFromOnnx(int64_t code) {
  if (std::optional<DType> dtype = findDType(code))
    return *dtype;
  throw Error("Hop does not support the type " + nameElementType(code));
}

TensorReader::TensorReader(size_t modelBytes, std::optional<Folders> folders)
    : folders(std::move(folders)),
      bytesLeft(kFreeBytes + kGrowth * modelBytes) {}

template <typename Dims>
static Type checkType(DType dtype, const Dims &dims) {
  if (dims.size() > mlir::hop::kMaxRank)
    throw Error(text("its rank is ", dims.size(), ", but may be at most ",
                     mlir::hop::kMaxRank));
  Shape shape(dims.begin(), dims.end());
  if (llvm::is_contained(shape, dynamic) ||
      countElements(shape).value_or(INT64_MAX) > mlir::hop::kMaxElements)
    throw Error(text("its shape ", listed(shape), " is negative or too large"));
  return {dtype, std::move(shape)};
}

static size_t countBytes(const Type &type) {
  return *countElements(type.shape) * bytesOf(type.dtype);
}

static void checkBytes(const Type &type, size_t given) {
  if (given != countBytes(type))
    throw Error(text("a ", type, " takes ", countBytes(type),
                     " bytes, but its data has ", given));
}

/// Sparse tensors, and tensors that share external data, can take far more
/// memory than their files do.
Array TensorReader::allocate(const Type &type) {
  if (countBytes(type) > bytesLeft)
    throw Error(text("with this ", type, ", the model's tensors take over ",
                     kFreeBytes >> 20, " MiB more than ", kGrowth,
                     " times the size of its files"));
  bytesLeft -= countBytes(type);
  return Array::zeros(type);
}

fs::path TensorReader::locate(const std::string &location) const {
  if (!folders)
    throw Error("its data is in the file " + quote(location) +
                ", so the model must be loaded by its path");
  auto refuse = [&] {
    throw Error("its data file " + quote(location) +
                " must lie inside the model's folder");
  };
  fs::path relative = location;
  if (location.empty() || llvm::is_contained(location, '\0') ||
      relative.has_root_path() || llvm::is_contained(relative, ".."))
    refuse();
  std::error_code failure;
  fs::path file = fs::canonical(folders->named / relative, failure);
  if (failure)
    throw Error(text("cannot read its data file ", quote(location), ": ",
                     failure.message()));
  // A link may lead out. In a cache such as Hugging Face's, both the model and
  // its data are links into one other folder.
  auto holdsFile = [&](const fs::path &folder) {
    return std::ranges::mismatch(folder, file).in1 == folder.end();
  };
  if (!holdsFile(folders->named) && !holdsFile(folders->real))
    refuse();
  return file;
}

Array TensorReader::readExternal(const TensorProto &tensor, const Type &type) {
  std::string location;
  size_t offset = 0, length = countBytes(type);
  for (const auto &entry : tensor.external_data()) {
    if (entry.key() == "location")
      location = entry.value();
    else if ((entry.key() == "offset" || entry.key() == "length") &&
             llvm::StringRef(entry.value())
                 .getAsInteger(10, entry.key() == "offset" ? offset : length))
      throw Error(text("the ", entry.key(), " of its data is ",
                       quote(entry.value()), ", which is no number of bytes"));
  }
  checkBytes(type, length);

  fs::path path = locate(location);
  std::error_code failure;
  size_t size = fs::file_size(path, failure);
  if (failure)
    throw Error("its data file " + quote(location) + " is not a regular file");
  if (offset > size || length > size - offset)
    throw Error(text("its data is ", length, " bytes from byte ", offset,
                     " on, but ", quote(location), " has only ", size));
  if (filesRead.insert(path).second)
    bytesLeft += kGrowth * size;

  Array array = allocate(type);
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(static_cast<char *>(array.mutableData()),
                 static_cast<std::streamsize>(length)))
    throw Error("cannot read its data file " + quote(location));
  return array;
}

/// Calls `visit` with the list in which `tensor` keeps elements of `dtype`.
template <typename Visit>
static Array visitList(const TensorProto &tensor, DType dtype, Visit visit) {
  switch (realTypeOf(dtype)) {
  case DType::F32:
    return visit(tensor.float_data());
  case DType::F64:
    return visit(tensor.double_data());
  case DType::I64:
    return visit(tensor.int64_data());
  case DType::U32:
  case DType::U64:
    return visit(tensor.uint64_data());
  default:
    return visit(tensor.int32_data());
  }
}

Array TensorReader::read(const TensorProto &tensor) {
  Type type = checkType(dtypeFromOnnx(tensor.data_type()), tensor.dims());
  if (tensor.has_segment())
    throw Error("it is stored in segments, which Hop does not read");
  Array array;
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    array = readExternal(tensor, type);
  } else if (!tensor.raw_data().empty()) {
    checkBytes(type, tensor.raw_data().size());
    array = allocate(type);
    llvm::copy(tensor.raw_data(), static_cast<char *>(array.mutableData()));
  } else {
    // An element, or a part of a complex one, is the low bytes of an entry.
    array = visitList(tensor, type.dtype, [&](const auto &list) {
      size_t width = bytesOf(realTypeOf(type.dtype));
      checkBytes(type, list.size() * width);
      Array filled = allocate(type);
      auto *next = static_cast<char *>(filled.mutableData());
      for (const auto &entry : list)
        std::memcpy(std::exchange(next, next + width), &entry, width);
      return filled;
    });
  }
  if (type.dtype == DType::Bool) {
    for (char &flag :
         std::span(static_cast<char *>(array.mutableData()), array.size()))
      flag = static_cast<char>(flag != 0);
  }
  return array;
}

Array TensorReader::read(const ::onnx::SparseTensorProto &sparse) {
  Array values = read(sparse.values()), indices = read(sparse.indices());
  Type type = checkType(values.dtype(), sparse.dims());
  auto count = static_cast<int64_t>(values.size());
  // Each value has a position in row-major order, or one along every axis.
  Shape limits =
      indices.rank() == 1 ? Shape{*countElements(type.shape)} : type.shape;
  if (indices.type() != i64({count}) &&
      indices.type() != i64({count, type.rank()}))
    throw Error(text("its ", counted(count, "value"),
                     " do not go with indices of type ", indices.type()));

  Array dense = allocate(type);
  size_t width = bytesOf(type.dtype);
  const int64_t *index = indices.values<int64_t>().data();
  for (int64_t i = 0; i < count; ++i) {
    int64_t position = 0;
    for (int64_t limit : limits) {
      if (*index < 0 || *index >= limit)
        throw Error(text("the index ", *index, " is outside a ", type));
      position = position * limit + *index++;
    }
    std::memcpy(static_cast<char *>(dense.mutableData()) + position * width,
                static_cast<const char *>(values.data()) + i * width, width);
  }
  return dense;
}

} // namespace hop::onnx
