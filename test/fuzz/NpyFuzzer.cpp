//===- NpyFuzzer.cpp - Any bytes as a .npy file ---------------------------===//

#include "tools/hopc/Npy.h"

#include <sstream>

static std::string encode(const hop::Array &array) {
  std::ostringstream file;
  hopc::writeNpy(file, array);
  return file.str();
}

/// The bytes are refused with an Error, or else give an array that survives
/// being written and read again.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string written;
  try {
    written = encode(hopc::decodeNpy({data, size}));
  } catch (const hop::Error &) {
    return 0;
  }
  if (encode(hopc::decodeNpy(written)) != written)
    std::abort();
  return 0;
}
