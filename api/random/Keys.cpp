//===- Keys.cpp - Keys, and the bits that they give -----------------------===//
//
// Element i of any draw, in row-major order, comes from threefry(key, i). New
// keys are those words themselves. This is also how JAX lays out its streams.
//
//===----------------------------------------------------------------------===//

#include "api/random/Draw.h"

namespace hop::random {

using namespace tracer;

static Tensor getHighHalf(const Tensor &words) {
  return astype(words >> 32, DType::U32);
}

Tensor key(const Operand &seed) {
  OpScope op("random::key", seed);
  Tensor number = asInteger(seed, "the seed");
  return astype(bytesOf(number.dtype()) < 8 ? astype(number, DType::U32)
                                            : number,
                DType::U64);
}

static bool isKeyData(const Tensor &x) {
  return x.dtype() == DType::U32 && x.rank() > 0 && x.shape().back() == 2;
}

Tensor keyData(const Operand &keys) {
  OpScope op("random::keyData", keys);
  Tensor words = asTensor(keys);
  if (isKeyData(words))
    return words;
  if (words.dtype() != DType::U64)
    fail("expected keys, which are ui64, but got ", words.type());
  return stack({getHighHalf(words), astype(words, DType::U32)}, -1);
}

Tensor wrapKeyData(const Operand &data) {
  OpScope op("random::wrapKeyData", data);
  Tensor halves = asTensor(data);
  if (!isKeyData(halves))
    fail("expected ui32 with a last axis of 2, but got ", halves.type());
  return (astype(halves[{ellipsis, 0}], DType::U64) << 32) |
         astype(halves[{ellipsis, 1}], DType::U64);
}

Tensor asKey(const Operand &key) {
  Tensor given = asTensor(key);
  Tensor words = isKeyData(given) ? wrapKeyData(given) : given;
  if (words.dtype() != DType::U64)
    fail("expected a key, but got ", given.type(),
         "; make one from a seed with random's `key`");
  if (words.rank() != 0)
    fail("expected one key, but got the keys ", given.type(),
         "; pick one, or use vmap");
  return words;
}

static Tensor drawWords(const Tensor &key, const Extents &shape) {
  Tensor positions = asTensor(0);
  checkShape(staticShape(shape));
  for (const Extent &extent : shape)
    positions = positions.rank() == 0
                    ? arange(extent)
                    : expandDims(positions * extent, -1) + arange(extent);
  return threefry(key, astype(positions, DType::U64));
}

static Tensor inFormOf(const Operand &key, const Tensor &words) {
  return isKeyData(asTensor(key)) ? keyData(words) : words;
}

Tensor split(const Operand &key, const Extents &shape) {
  OpScope op("random::split", key);
  return inFormOf(key, drawWords(asKey(key), shape));
}

Tensor foldIn(const Operand &key, const Operand &data) {
  OpScope op("random::foldIn", key);
  Tensor low = astype(asInteger(data, "the data"), DType::U32);
  return inFormOf(key, threefry(asKey(key), astype(low, DType::U64)));
}

Tensor bits(const Operand &key, const Extents &shape, DType dtype) {
  OpScope op("random::bits", key);
  if (!isUnsigned(dtype))
    fail("expected an unsigned dtype, but got ", dtype);
  Tensor words = drawWords(asKey(key), shape);
  if (dtype == DType::U64)
    return words;
  return astype(getHighHalf(words) ^ astype(words, DType::U32), dtype);
}

} // namespace hop::random
