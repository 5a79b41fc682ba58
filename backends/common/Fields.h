//===- Fields.h - Several strings in one, with a checksum -------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_FIELDS_H
#define HOP_BACKENDS_COMMON_FIELDS_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/xxhash.h"

namespace mlir::hop {

/// Writes each field after its size, and then a hash of all that.
inline std::string joinFields(ArrayRef<StringRef> fields) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::support::endian::Writer numbers(stream, llvm::endianness::little);
  for (StringRef field : fields) {
    numbers.write<uint64_t>(field.size());
    stream << field;
  }
  numbers.write<uint64_t>(llvm::xxh3_64bits(bytes));
  return bytes;
}

inline llvm::Error makeDamageError() {
  return llvm::createStringError("the saved program is damaged or cut short");
}

/// Gives the fields in `bytes`, which `joinFields` made from one or more.
inline llvm::Expected<SmallVector<StringRef>> splitAllFields(StringRef bytes) {
  llvm::DataExtractor reader(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  llvm::DataExtractor::Cursor next(0);
  SmallVector<StringRef> fields;
  do
    fields.push_back(reader.getBytes(next, reader.getU64(next)));
  while (next && next.tell() + sizeof(uint64_t) < bytes.size());
  uint64_t hash = llvm::xxh3_64bits(bytes.take_front(next.tell()));
  bool isIntact = reader.getU64(next) == hash;
  if (llvm::errorToBool(next.takeError()) || !isIntact)
    return makeDamageError();
  return fields;
}

/// Points `fields` into `bytes`, which `joinFields` made from as many.
inline llvm::Error splitFields(StringRef bytes, ArrayRef<StringRef *> fields) {
  auto found = splitAllFields(bytes);
  if (!found)
    return found.takeError();
  if (found->size() != fields.size())
    return makeDamageError();
  for (auto [field, value] : llvm::zip(fields, *found))
    *field = value;
  return llvm::Error::success();
}

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_FIELDS_H
