//===- Structure.cpp - Random structural ops ------------------------------===//

#include "test/random/Generator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hop::test {

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Value Generator::broadcast(const Value &value, const Type &type,
                           const Shape &dims) {
  Shape newExtents = type.shape;
  for (int64_t dim : dims)
    newExtents[dim] = 0;
  return writer.apply(
      cat("hop.broadcast ", value.name, " dims ", spellList(dims)), {value},
      type, value.scale, newExtents);
}

Value Generator::transpose(const Value &value, const Shape &dims) {
  Type type{value.type.dtype, {}};
  for (int64_t dim : dims)
    type.shape.push_back(value.type.shape[dim]);
  return writer.apply(
      cat("hop.transpose ", value.name, " dims ", spellList(dims)), {value},
      type, value.scale);
}

Generator::Attempt Generator::makeIota(const Type &type, int) {
  std::optional<int64_t> dim = chooseDim(type, /*mustBeStatic=*/false);
  if (!dim || type.dtype == DType::Bool || isComplex(type.dtype))
    return std::nullopt;
  int64_t extent = type.shape[*dim];
  Type vector{type.dtype, {extent}};
  std::string extents =
      extent < 0 ? cat(" extents(", writer.extentOf(extent), ')') : "";
  Value iota = writer.define(cat("hop.iota", extents, " : ", spell(vector)),
                             vector, sizeOf(extent));
  return type == vector ? iota : broadcast(iota, type, {*dim});
}

Generator::Attempt Generator::makeBroadcast(const Type &type, int fuel) {
  Type input{type.dtype, {}};
  Shape dims;
  for (int64_t dim = 0; dim < type.rank(); ++dim) {
    if (random.chance(0.5))
      continue;
    dims.push_back(dim);
    input.shape.push_back(type.shape[dim]);
  }
  return broadcast(make(input, fuel), type, dims);
}

Generator::Attempt Generator::makeTranspose(const Type &type, int fuel) {
  if (type.rank() < 2)
    return std::nullopt;
  Shape dims(type.rank());
  std::iota(dims.begin(), dims.end(), 0);
  for (int64_t dim = 1; dim < type.rank(); ++dim)
    std::swap(dims[dim], dims[random.between(0, dim - 1)]);
  Type input = type;
  for (int64_t dim = 0; dim < type.rank(); ++dim)
    input.shape[dims[dim]] = type.shape[dim];
  return transpose(make(input, fuel), dims);
}

Generator::Attempt Generator::makeReshape(const Type &type, int fuel) {
  std::optional<int64_t> dim = chooseDim(type);
  if (!dim)
    return std::nullopt;
  int64_t extent = type.shape[*dim];
  Type input = type;
  if (*dim > 0 && type.shape[*dim - 1] >= 0 && random.chance(0.5)) {
    // The two dimensions were one, or had each other's extents.
    std::swap(input.shape[*dim - 1], input.shape[*dim]);
    if (random.chance(0.6)) {
      input.shape[*dim] *= extent;
      input.shape.erase(input.shape.begin() + *dim - 1);
    }
  } else {
    int64_t factor = std::gcd(extent, random.oneOf({1, 2, 3, 4, 12}));
    input = withNewDim(withExtent(type, *dim, extent / factor), *dim, factor);
  }
  Value value = make(input, fuel);
  return writer.apply(cat("hop.reshape ", value.name), {value}, type,
                      value.scale);
}

Generator::Attempt Generator::makeSlice(const Type &type, int fuel) {
  std::optional<int64_t> dim = chooseDim(type);
  if (!dim)
    return std::nullopt;
  int64_t extent = type.shape[*dim];
  Shape offsets(type.rank(), 0), steps(type.rank(), 1);
  // A gate of a cell is one half of a wider tensor.
  int64_t whole = 2 * extent;
  offsets[*dim] = random.between(0, 1) * extent;
  if (random.chance(0.5)) {
    offsets[*dim] = random.between(0, 2);
    steps[*dim] = random.between(1, 3);
    whole = offsets[*dim] + extent * steps[*dim] + random.between(0, 1);
  }
  Value input = make(withExtent(type, *dim, whole), fuel);
  return writer.apply(cat("hop.slice ", input.name, " offsets ",
                          spellList(offsets), " steps ", spellList(steps)),
                      {input}, type, input.scale);
}

Generator::Attempt Generator::makeFlip(const Type &type, int fuel) {
  std::set<int64_t> dims;
  for (int64_t left = random.between(1, 2); left > 0; --left) {
    if (std::optional<int64_t> dim = chooseDim(type, /*mustBeStatic=*/false))
      dims.insert(*dim);
  }
  if (dims.empty())
    return std::nullopt;
  Value input = make(type, fuel);
  return writer.apply(cat("hop.flip ", input.name, " dims ",
                          spellList({dims.begin(), dims.end()})),
                      {input}, type, input.scale);
}

Value Generator::makeView(const Type &type, int fuel) {
  auto makeOne = random.oneOf({&Generator::makeTranspose, &Generator::makeSlice,
                               &Generator::makeFlip, &Generator::makeBroadcast,
                               &Generator::makeDynamicSlice});
  Attempt view = (this->*makeOne)(type, fuel);
  return view ? *view : *makeBroadcast(type, fuel);
}

//===----------------------------------------------------------------------===//
// Joining
//===----------------------------------------------------------------------===//

Generator::Attempt Generator::makeConcatenate(const Type &type, int fuel) {
  std::optional<int64_t> dim = chooseDim(type);
  if (!dim)
    return std::nullopt;
  Values pieces;
  int64_t rest = type.shape[*dim];
  for (int64_t left = random.between(1, 2); left >= 0; --left) {
    int64_t extent = left == 0            ? rest
                     : random.chance(0.5) ? rest / 2
                                          : random.between(0, rest);
    rest -= extent;
    pieces.push_back(
        make(withExtent(type, *dim, extent), split(fuel, left + 1)));
  }
  return writer.apply(
      cat("hop.concatenate ", join(pieces, &Value::name), " dim ", *dim),
      pieces, type, std::ranges::max(pieces, {}, &Value::scale).scale);
}

Generator::Attempt Generator::makePad(const Type &type, int fuel) {
  std::optional<int64_t> dim = chooseDim(type);
  if (!dim)
    return std::nullopt;
  Shape low(type.rank(), 0), high = low, interior = low;
  int64_t rest = type.shape[*dim];
  rest -= low[*dim] = random.between(0, std::min<int64_t>(rest, 2));
  int64_t gap = interior[*dim] = random.oneOf({0, 0, 1, 2});
  int64_t extent =
      std::max<int64_t>((rest + gap) / (gap + 1) - random.between(0, 1), 0);
  high[*dim] = rest - extent - std::max<int64_t>(extent - 1, 0) * gap;
  Value input = make(withExtent(type, *dim, extent), fuel);
  Value fill = make({type.dtype, {}}, 0);
  return writer.apply(cat("hop.pad ", input.name, ", ", fill.name, " low ",
                          spellList(low), " high ", spellList(high),
                          " interior ", spellList(interior)),
                      {input, fill}, type, std::max(input.scale, fill.scale));
}

//===----------------------------------------------------------------------===//
// Sums and products
//===----------------------------------------------------------------------===//

Value Generator::reduce(const Value &value, const Shape &dims) {
  Type type = value.type;
  int64_t terms = 1;
  bool mayBeEmpty = false;
  for (int64_t dim : dims | std::views::reverse) {
    terms *= sizeOf(type.shape[dim]);
    mayBeEmpty |= type.shape[dim] <= 0;
    type.shape.erase(type.shape.begin() + dim);
  }
  auto apply = [&](const char *op, double scale) {
    return writer.apply(cat(op, ' ', value.name, " dims ", spellList(dims)),
                        {value}, type, scale);
  };
  bool isReal = isFloat(type.dtype);
  double choice = random.unit();
  if (isComplex(type.dtype) || (isNarrow(type.dtype) && choice >= 0.25))
    choice = 0.5;
  // The largest of no floats is infinite, which would hide all else.
  if (type.dtype == DType::Bool || (choice < 0.25 && !(isReal && mayBeEmpty)))
    return apply(random.oneOf({"hop.reduce max", "hop.reduce min"}),
                 value.scale);
  if (choice < 0.4 && isReal && !mayBeEmpty)
    return apply("hop.logsumexp", value.scale + std::log(terms));
  if (choice > 0.9 && (!isReal || terms <= 5))
    return apply("hop.reduce prod", value.scale * value.scale);
  return apply("hop.reduce sum", value.scale * std::pow(terms, 0.75));
}

Generator::Attempt Generator::makeReduction(const Type &type, int fuel) {
  Type input = type;
  Shape dims;
  for (int64_t left = random.oneOf({1, 1, 2}); left > 0; --left) {
    dims.push_back(
        random.between(dims.empty() ? 0 : dims.back() + 1, input.rank()));
    int64_t extent = random.oneOf({widths[0], widths[1], lengths[0],
                                   keepsRowsApart ? int64_t{2} : batch});
    input = withNewDim(input, dims.back(), extent);
  }
  if (!isAffordable(input))
    return std::nullopt;
  return reduce(make(input, fuel), dims);
}

Value Generator::matmul(const Value &lhs, int64_t columns, int fuel) {
  int64_t last = lhs.type.rank() - 1, inner = lhs.type.shape.back();
  Type right = withExtent(withExtent(lhs.type, last - 1, inner), last, columns);
  // Most often it is a weight, which may be shared by the batch.
  Value rhs;
  if (random.chance(0.5)) {
    rhs = writer.addArgument({right.dtype, {inner, columns}});
    if (last > 1)
      rhs = broadcast(rhs, right, {last - 1, last});
  } else {
    rhs = random.chance(0.3) ? makeView(right, fuel) : make(right, fuel);
  }
  return writer.apply(cat("hop.matmul ", lhs.name, ", ", rhs.name), {lhs, rhs},
                      withExtent(lhs.type, last, columns),
                      lhs.scale * rhs.scale * std::sqrt(sizeOf(inner)));
}

Generator::Attempt Generator::makeMatmul(const Type &type, int fuel) {
  if (type.rank() < 2 || type.dtype == DType::Bool)
    return std::nullopt;
  int64_t inner = random.chance(0.85) ? random.oneOf(widths)
                                      : random.oneOf({batch, lengths[0]});
  Type left = withExtent(type, type.rank() - 1, inner);
  if (!isAffordable(left) || !isAffordableProduct(left, type.shape.back()) ||
      !isAffordable(withExtent(type, type.rank() - 2, inner)))
    return std::nullopt;
  int share = split(fuel, 4);
  return matmul(make(left, fuel), type.shape.back(), share);
}

/// A reduction or a product over `manyTerms`.
Generator::Attempt Generator::makeLongReduction(const Type &type, int fuel) {
  if (!manyTerms)
    return std::nullopt;
  int64_t dim = random.between(0, type.rank());
  Type input = withNewDim(type, dim, *manyTerms);
  if (type.rank() == 2 && type.dtype != DType::Bool && random.chance(0.4)) {
    Type left = withExtent(type, 1, *manyTerms);
    if (!isAffordable(left) || !isAffordable(withExtent(type, 0, *manyTerms)))
      return std::nullopt;
    int share = split(fuel);
    return matmul(make(left, fuel), type.shape.back(), share);
  }
  if (!isAffordable(input))
    return std::nullopt;
  // An argument keeps the terms from being all alike, as a broadcast's are.
  Value terms = make(input, fuel);
  return reduce(combine(terms, writer.addArgument(input)), {dim});
}

//===----------------------------------------------------------------------===//
// Indexing at run time
//===----------------------------------------------------------------------===//

/// Mostly near the range of `rows`, but on either side of it too.
Value Generator::makeIndices(const Shape &shape, int64_t rows, int fuel) {
  Value indices = make({chooseInteger(), shape}, fuel);
  if (random.chance(0.5))
    return indices;
  return withConstant("arith.remsi", indices, sizeOf(rows) + 1);
}

Generator::Attempt Generator::makeDynamicSlice(const Type &type, int fuel) {
  std::optional<int64_t> dim = chooseDim(type, /*mustBeStatic=*/false);
  if (!dim)
    return std::nullopt;
  int64_t window = type.shape[*dim];
  int64_t whole = random.chance(0.7) ? sizeOf(window) + random.between(0, 4)
                                     : random.oneOf({lengths[0], widths[0]});
  Value start = makeIndices({}, whole, split(fuel, 4));
  Value input = make(withExtent(type, *dim, whole), fuel);
  return writer.apply(cat("hop.dynamic_slice ", input.name, '[', start.name,
                          "] dims [", *dim, ']'),
                      {input, start}, type, input.scale, {window});
}

Value Generator::update(const Value &target, int fuel) {
  Type window = target.type;
  Shape dims;
  Values starts;
  for (int64_t dim = 0; dim < window.rank(); ++dim) {
    int64_t &extent = window.shape[dim];
    if ((keepsRowsApart && extent == batch) ||
        random.chance(dims.empty() ? 0.3 : 0.7))
      continue;
    dims.push_back(dim);
    starts.push_back(makeIndices({}, extent, split(fuel, 4)));
    extent = random.oneOf(
        {int64_t{1}, int64_t{1}, int64_t{2}, sizeOf(extent) / 2, extent});
  }
  // The update is often a window of the target itself, which may overlap.
  Value rows;
  if (!dims.empty() && random.chance(0.3)) {
    Values from;
    Shape extents;
    for (int64_t dim : dims) {
      from.push_back(makeIndices({}, target.type.shape[dim], 0));
      extents.push_back(window.shape[dim]);
    }
    std::string text =
        cat("hop.dynamic_slice ", target.name, '[', join(from, &Value::name),
            "] dims ", spellList(dims));
    from.insert(from.begin(), target);
    rows = writer.apply(text, from, window, target.scale, extents);
    if (random.chance(0.6))
      rows = combine(rows, make(window, fuel));
  } else {
    rows = make(window, fuel);
  }
  std::string text = cat("hop.dynamic_update_slice ", target.name, '[',
                         join(starts, &Value::name), "], ", rows.name, " dims ",
                         spellList(dims));
  starts.insert(starts.begin(), target);
  starts.push_back(rows);
  return writer.apply(text, starts, target.type,
                      std::max(target.scale, rows.scale));
}

Generator::Attempt Generator::makeUpdate(const Type &type, int fuel) {
  if (type.rank() == 0)
    return std::nullopt;
  Value old = make(type, split(fuel));
  Value updated = update(old, fuel);
  // Reading the old value afterwards forbids an update in place.
  return random.chance(0.35) ? combine(updated, old) : updated;
}

static std::string spellBatchDims(int64_t count) {
  return count == 0 ? "" : cat(" batch_dims ", count);
}

Generator::Attempt Generator::makeGather(const Type &type, int fuel) {
  int64_t picks = random.between(0, type.rank());
  int64_t batchDims = random.between(0, picks);
  int64_t rows = random.oneOf({widths[0], lengths[0], int64_t{5}});
  Type table = type;
  table.shape.erase(table.shape.begin() + batchDims,
                    table.shape.begin() + picks);
  table = withNewDim(table, batchDims, rows);
  if (!isAffordable(table))
    return std::nullopt;
  Value indices = makeIndices({type.shape.begin(), type.shape.begin() + picks},
                              rows, split(fuel, 3));
  Value input = make(table, fuel);
  return writer.apply(cat("hop.gather ", input.name, '[', indices.name, ']',
                          spellBatchDims(batchDims)),
                      {input, indices}, type, input.scale);
}

Generator::Attempt Generator::makeScatter(const Type &type, int fuel) {
  std::optional<int64_t> dim = chooseDim(type, /*mustBeStatic=*/false);
  if (!dim || type.dtype == DType::Bool)
    return std::nullopt;
  Shape picks(type.shape.begin(), type.shape.begin() + *dim);
  for (int64_t left = random.oneOf({0, 1, 1, 2}); left > 0; --left)
    picks.push_back(random.oneOf({batch, lengths[1], int64_t{3}}));
  Type rows{type.dtype, picks};
  rows.shape.insert(rows.shape.end(), type.shape.begin() + *dim + 1,
                    type.shape.end());
  if (!isAffordable(rows))
    return std::nullopt;
  Value indices = makeIndices(picks, type.shape[*dim], split(fuel, 4));
  Value input = make(type, split(fuel)), updates = make(rows, fuel);
  return writer.apply(cat("hop.scatter_add ", input.name, '[', indices.name,
                          "], ", updates.name, spellBatchDims(*dim)),
                      {input, indices, updates}, type,
                      input.scale + 2 * updates.scale);
}

} // namespace hop::test
