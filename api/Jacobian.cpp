//===- Jacobian.cpp - Jacobians by forward mode ---------------------------===//
//
// A jvp is mapped over the columns of the identity. Only the tangents differ
// from column to column, so the function itself runs once.
//
//===----------------------------------------------------------------------===//

#include "api/Names.h"
#include "api/tracer/Trace.h"
#include "hop/ops.h"
#include "hop/trace.h"
#include "hop/transforms.h"

namespace hop {

using namespace tracer;

namespace {

/// The columns of a Jacobian that belong to one argument.
struct Columns {
  Type argument;
  int64_t first, count;

  /// For each of `total` columns, its tangent of the argument.
  Tensor makeTangents(int64_t total) const {
    TensorBuilder &b = builder();
    MixedShape shape = b.shape({total, count});
    auto positions = [&](int64_t dim) {
      return b.broadcast(b.iota(shape[dim], b.getI64Type()), shape, dim);
    };
    Value own =
        b.add(positions(1), b.full(shape, b.getI64Type(), double(first)));
    Value isOne = mlir::arith::CmpIOp::create(b, mlir::arith::CmpIPredicate::eq,
                                              positions(0), own);
    Shape stacked = argument.shape;
    stacked.insert(stacked.begin(), total);
    return astype(wrap(b.reshape(isOne, stacked)), argument.dtype);
  }

  /// Cuts this argument's block from `[result..., total]`.
  Tensor takeBlock(const Tensor &all) const {
    Shape shape(all.shape().begin(), all.shape().end() - 1);
    llvm::append_range(shape, argument.shape);
    return wrap(builder().reshape(
        builder().sliceDim(valueOf(all), all.rank() - 1, first, count), shape));
  }
};

} // namespace

Function valueAndJacfwd(const Function &function,
                        const std::vector<int64_t> &wrt, Location where) {
  Function directional = jvp(function, wrt, where);
  const std::vector<Type> &types = function.argumentTypes();
  std::vector<Columns> parts;
  int64_t total = 0;
  for (int64_t position : wrt) {
    const Type &type = types[position];
    if (llvm::is_contained(type.shape, dynamic))
      throw Error(text(where, ": jacfwd: argument ", position, " is a ", type,
                       ", but a Jacobian needs its size; use jvp"));
    parts.push_back({type, total, llvm::product_of(type.shape)});
    total += parts.back().count;
  }

  size_t numValues = function.resultTypes().size();
  VmapOptions options{.size = total};
  options.inAxes.resize(types.size());
  options.inAxes.resize(types.size() + wrt.size(), 0);
  options.outAxes.assign(directional.resultTypes().size(), -1);
  llvm::append_range(options.sharedResults, llvm::seq(int64_t(numValues)));
  Function mapped = vmap(directional, options, where);

  auto body = [&](Tensors arguments) {
    OpScope op("jacfwd", where);
    for (const Columns &part : parts)
      arguments.push_back(part.makeTangents(total));
    Tensors all = call(mapped, arguments, where);
    Tensors results(all.begin(), all.begin() + std::ptrdiff_t(numValues));
    for (const Tensor &columns : llvm::drop_begin(all, numValues)) {
      for (const Columns &part : parts)
        results.push_back(part.takeBlock(columns));
    }
    return results;
  };
  return keepNames(flat::trace(body, types, where), function);
}

} // namespace hop
