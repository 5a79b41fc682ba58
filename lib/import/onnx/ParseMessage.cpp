//===- ParseMessage.cpp - Protobuf, with a limit on its memory ------------===//

#include "lib/import/onnx/ParseMessage.h"
#include "api/Messages.h"
#include "lib/import/onnx/Read.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace hop::onnx {

namespace protobuf = google::protobuf;

namespace {

/// Gives bytes a block at a time, and ends early once `arena` is too large.
class WatchedStream : public protobuf::io::ArrayInputStream {
public:
  WatchedStream(std::string_view bytes, const protobuf::Arena &arena,
                size_t mostBytes)
      : ArrayInputStream(bytes.data(), static_cast<int>(bytes.size()),
                         /*block_size=*/1 << 16),
        arena(arena), mostBytes(mostBytes) {}

  bool isOverLimit() const { return arena.SpaceAllocated() > mostBytes; }
  bool Next(const void **data, int *size) override {
    return !isOverLimit() && ArrayInputStream::Next(data, size);
  }

private:
  const protobuf::Arena &arena;
  size_t mostBytes;
};

} // namespace

MessageParser::MessageParser(size_t modelBytes)
    : mostBytes(kFreeBytes + kGrowth * modelBytes) {}

void MessageParser::parseInto(protobuf::MessageLite &message,
                              std::string_view bytes) {
  WatchedStream stream(bytes, arena, mostBytes);
  bool isParsed = message.ParseFromZeroCopyStream(&stream);
  if (stream.isOverLimit())
    throw Error(text("the model's graph takes over ", kFreeBytes >> 20,
                     " MiB more than ", kGrowth,
                     " times the size of its file"));
  // Protobuf follows 100 levels of messages, and a subgraph takes three.
  if (!isParsed)
    throw Error(text("this is not an ONNX model, or it is truncated, damaged "
                     "or nested more than ",
                     kDeepestNesting, " deep"));
}

} // namespace hop::onnx
