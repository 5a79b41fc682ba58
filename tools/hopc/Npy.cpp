//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
//
// A file is a magic string, a version, the length of a header, the header, and
// the elements. The header is a Python dictionary:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
//
//===----------------------------------------------------------------------===//

#include "tools/hopc/Npy.h"

#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

namespace hopc {

using hop::DType;
using hop::Error;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kHostOrder =
    std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's code for a type, less its byte order.
static std::string codeOf(DType dtype) {
  // NumPy saves a bfloat16 as two bytes that it knows nothing of.
  if (dtype == DType::BF16)
    return "V2";
  char kind = "bifuc"[static_cast<size_t>(hop::detail::infoOf(dtype).kind)];
  return kind + std::to_string(bytesOf(dtype));
}

namespace {

struct Header {
  hop::Type type;
  bool isSwapped = false;
  bool isFortranOrder = false;
};

class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : text(text) {}

  Header parse() {
    Header header;
    parseDescription(header);
    seek("fortran_order");
    header.isFortranOrder = consume("True");
    if (!header.isFortranOrder)
      expect("False");
    header.type.shape = parseShape();
    return header;
  }

private:
  bool consume(std::string_view token) {
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(const std::string &token) {
    if (!consume(token))
      throw Error("its header is damaged: expected " + token);
  }

  /// Moves to the value of `key`.
  void seek(const std::string &key) {
    size_t position = text.find(key);
    if (position == std::string_view::npos)
      throw Error("its header is damaged: it has no '" + key + "'");
    rest = text.substr(position + key.size());
    if (!consume("\""))
      expect("'");
    expect(":");
  }

  void parseDescription(Header &header) {
    seek("descr");
    if (!consume("'") && !consume("\""))
      throw Error("it holds records with named fields; save one field");
    std::string description(rest.substr(0, rest.find_first_of("'\"")));
    std::string code = description.empty() ? "" : description.substr(1);
    if (code.starts_with('O'))
      throw Error("it holds pickled Python objects; save an array of numbers");
    for (const auto &row : hop::detail::kDTypes) {
      if (code != codeOf(row.dtype))
        continue;
      header.type.dtype = row.dtype;
      header.isSwapped = description[0] == (kHostOrder == '<' ? '>' : '<');
      return;
    }
    throw Error("expected bools, integers, floats or complex numbers, "
                "but got '" +
                description.substr(0, 16) + "'; convert them with astype()");
  }

  hop::Shape parseShape() {
    seek("shape");
    expect("(");
    hop::Shape shape;
    while (!consume(")")) {
      int64_t extent = 0;
      auto [end, failure] =
          std::from_chars(rest.data(), rest.data() + rest.size(), extent);
      if (failure != std::errc() || extent < 0)
        throw Error("its header is damaged: expected an extent in the shape");
      shape.push_back(extent);
      rest.remove_prefix(end - rest.data());
      consume("L"); // Python 2 wrote this after a long integer.
      consume(",");
    }
    return shape;
  }

  std::string_view text, rest;
};

} // namespace

static std::string readFile(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents;
  std::array<char, 1 << 16> chunk;
  while (file.read(chunk.data(), chunk.size()) || file.gcount() > 0) {
    contents.append(chunk.data(), file.gcount());
    // The start is enough to refuse a foreign file, which may be endless.
    if (!contents.starts_with(kMagic))
      return contents;
  }
  if (!file.eof())
    throw Error(std::strerror(errno));
  return contents;
}

/// Removes the first `count` bytes of `bytes`, and gives them.
static std::string_view take(std::string_view &bytes, size_t count,
                             const std::string &what) {
  if (bytes.size() < count)
    throw Error("it is truncated: expected " + std::to_string(count) +
                " bytes of " + what + ", but got " +
                std::to_string(bytes.size()));
  std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

/// What a file is instead, and how to make a .npy file of it.
static std::string describeForeignFile(std::string_view bytes) {
  if (bytes.empty())
    return "it is empty";
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("PK\x05\x06"))
    return bytes.substr(0, 256).find("data.pkl") == std::string_view::npos
               ? "it is an .npz archive; unzip it and pass the .npy inside"
               : "it was written by torch.save; use numpy.save";
  if (bytes.starts_with("\x1f\x8b"))
    return "it is compressed with gzip; unpack it first";
  if (bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5)
    return "it is a Python pickle; write the array with numpy.save";
  bool isText = std::ranges::none_of(
      bytes.substr(0, 256), [](char byte) { return byte >= 0 && byte < '\t'; });
  if (isText)
    return "it is text, not a .npy file; read a CSV with numpy.loadtxt, and "
           "write it with numpy.save";
  return "it is not a .npy file; write one with numpy.save";
}

static Header takeHeader(std::string_view &bytes) {
  if (bytes.empty() || !kMagic.starts_with(bytes.substr(0, kMagic.size())))
    throw Error(describeForeignFile(bytes));
  take(bytes, kMagic.size(), "magic string");
  int version = static_cast<unsigned char>(take(bytes, 2, "version").front());
  if (version < 1 || version > 3)
    throw Error("expected format version 1, 2 or 3, but got " +
                std::to_string(version));
  size_t length = 0;
  std::string_view digits = take(bytes, version == 1 ? 2 : 4, "header length");
  for (size_t i = digits.size(); i-- > 0;)
    length = length * 256 + static_cast<unsigned char>(digits[i]);
  return HeaderParser(take(bytes, length, "header")).parse();
}

hop::Array decodeNpy(std::string_view bytes) {
  Header header = takeHeader(bytes);
  // A view gives the size without allocating what a damaged header claims.
  size_t size = hop::Array::borrow(bytes.data(), header.type).bytes();
  std::string_view elements = take(bytes, size, toString(header.type));
  if (bytes.starts_with(kMagic))
    throw Error("it holds several arrays; save each in a file of its own");
  if (!bytes.empty())
    throw Error("it is damaged: " + std::to_string(bytes.size()) +
                " bytes follow its " + toString(header.type));
  hop::Array array = hop::Array::uninitialized(header.type);
  std::span out(static_cast<char *>(array.mutableData()), size);
  std::ranges::copy(elements, out.begin());

  size_t width = bytesOf(realTypeOf(array.dtype()));
  for (size_t i = 0; header.isSwapped && i < size; i += width)
    std::ranges::reverse(out.subspan(i, width));
  if (array.dtype() == DType::Bool)
    std::ranges::replace_if(out, [](char byte) { return byte != 0; }, 1);
  if (!header.isFortranOrder || size == 0)
    return array;

  std::vector<int64_t> strides;
  for (int64_t stride = 1; int64_t extent : array.shape())
    strides.push_back(std::exchange(stride, stride * extent));
  return hop::Array::fromStrided(array.data(), array.type(), strides,
                                 std::make_shared<hop::Array>(array));
}

hop::Array readNpy(const std::string &path) {
  try {
    return decodeNpy(readFile(path));
  } catch (const Error &error) {
    throw Error("cannot read " + path + ": " + error.what());
  }
}

static std::string encodeHeader(const hop::Type &type) {
  std::string shape;
  for (int64_t extent : type.shape)
    shape += std::to_string(extent) + ", ";
  std::string header = "{'descr': '";
  header += bytesOf(type.dtype) == 1 ? '|' : kHostOrder;
  header += codeOf(type.dtype) + "', 'fortran_order': False, 'shape': (" +
            shape + "), }";
  // The version, the length and a newline take 5 bytes, and the elements start
  // at a multiple of 64.
  header.append(63 - (kMagic.size() + 5 + header.size() - 1) % 64, ' ');
  header += '\n';
  return std::string(kMagic) + '\x01' + '\x00' +
         static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header;
}

void writeNpy(std::ostream &file, const hop::Array &array) {
  file << encodeHeader(array.type());
  file.write(static_cast<const char *>(array.data()), array.bytes());
}

} // namespace hopc
