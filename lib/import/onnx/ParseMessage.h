//===- ParseMessage.h - Protobuf, with a limit on its memory ----*- C++ -*-===//
//
// Two bytes of a file can stand for a message of hundreds, and protobuf sets no
// limit on their sum.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_ONNX_PARSEMESSAGE_H
#define HOP_LIB_IMPORT_ONNX_PARSEMESSAGE_H

#include <google/protobuf/arena.h>
#include <google/protobuf/message_lite.h>
#include <string_view>

namespace hop::onnx {

/// Owns the messages of one model.
class MessageParser {
public:
  explicit MessageParser(size_t modelBytes);

  /// Throws Error if `bytes` are malformed, or the messages grow too large.
  template <typename Message>
  Message &parse(std::string_view bytes) {
    auto *message = google::protobuf::Arena::CreateMessage<Message>(&arena);
    parseInto(*message, bytes);
    return *message;
  }

private:
  void parseInto(google::protobuf::MessageLite &message,
                 std::string_view bytes);

  google::protobuf::Arena arena;
  size_t mostBytes;
};

} // namespace hop::onnx

#endif // HOP_LIB_IMPORT_ONNX_PARSEMESSAGE_H
