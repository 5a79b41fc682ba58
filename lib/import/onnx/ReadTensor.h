//===- ReadTensor.h - Stored tensors, in each of their forms ----*- C++ -*-===//

#ifndef HOP_LIB_IMPORT_ONNX_READTENSOR_H
#define HOP_LIB_IMPORT_ONNX_READTENSOR_H

#include "lib/import/onnx/Read.h"

#include <set>

namespace onnx {
class SparseTensorProto;
class TensorProto;
} // namespace onnx

namespace hop::onnx {

/// Hop's element type for a `TensorProto.DataType`, if it has one.
std::optional<DType> findDType(int64_t code);
/// ONNX's name for it, such as `float8e5m2`.
std::string nameElementType(int64_t code);

/// Reads the tensors of one model. It throws Error if one is malformed, or if
/// together they are far larger than the files that hold them.
class TensorReader {
public:
  TensorReader(size_t modelBytes, std::optional<Folders> folders);

  Array read(const ::onnx::TensorProto &tensor);
  Array read(const ::onnx::SparseTensorProto &sparse);

private:
  Array allocate(const Type &type);
  Array readExternal(const ::onnx::TensorProto &tensor, const Type &type);
  std::filesystem::path locate(const std::string &location) const;

  std::optional<Folders> folders;
  std::set<std::filesystem::path> filesRead;
  size_t bytesLeft;
};

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_READTENSOR_H
