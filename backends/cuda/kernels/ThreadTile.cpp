//===- ThreadTile.cpp - One thread's points of a tiling -------------------===//

#include "backends/cuda/kernels/ThreadTile.h"

namespace mlir::hop::cuda {

ThreadTile::ThreadTile(CodeBuilder &b, const Tiling &tiling,
                       const Member &member)
    : b(b), tiling(tiling) {
  if (tiling.getThreads() < member.threads)
    active = b.compare(arith::CmpIPredicate::ult, member.thread,
                       b.i64(tiling.getThreads()));
  for (const DimTiling &dim : tiling.dims) {
    Value start = b.i64(0), end = b.i64(dim.extent);
    if (dim.blocks > 1) {
      start = b.mul(member.rank, b.i64(dim.getChunk()));
      end = arith::MinSIOp::create(b, end, b.add(start, b.i64(dim.getChunk())));
    }
    if (dim.threads > 1) {
      Value number = b.createOrFold<arith::RemUIOp>(
          b.createOrFold<arith::DivUIOp>(member.thread,
                                         b.i64(dim.threadStride)),
          b.i64(dim.threads));
      start = b.add(start, b.mul(number, b.i64(dim.run)));
    }
    starts.push_back(start);
    ends.push_back(end);
  }
}

SmallVector<ThreadTile::Point, 0>
ThreadTile::getPoints(ArrayRef<int64_t> dims, const Point &from) const {
  SmallVector<Point, 0> points{from};
  for (int64_t dim : dims)
    for (Point point : std::exchange(points, {}))
      for (int64_t slot : llvm::seq(tiling.dims[dim].getSlots())) {
        point[dim] = slot;
        points.push_back(point);
      }
  return points;
}

Value ThreadTile::getPosition(const Point &point, size_t dim) const {
  return b.add(starts[dim], b.i64(tiling.dims[dim].getPosition(point[dim])));
}

Value ThreadTile::isInside(const Point &point, ArrayRef<int64_t> dims) const {
  Value inside;
  for (int64_t number : dims) {
    const DimTiling &dim = tiling.dims[number];
    int64_t lastChunk = dim.extent - (dim.blocks - 1) * dim.getChunk();
    if (dim.getPosition(point[number]) + (dim.threads - 1) * dim.run >=
        lastChunk)
      inside =
          b.both(inside, b.compare(arith::CmpIPredicate::slt,
                                   getPosition(point, number), ends[number]));
  }
  return inside;
}

SmallVector<int64_t> ThreadTile::getVaryingDims(ArrayRef<int64_t> strides) {
  return llvm::filter_to_vector(llvm::seq<int64_t>(strides.size()),
                                [&](int64_t dim) { return strides[dim] != 0; });
}

int64_t ThreadTile::getSlot(const Point &point,
                            ArrayRef<int64_t> strides) const {
  int64_t slot = 0;
  for (int64_t dim : getVaryingDims(strides))
    slot = slot * tiling.dims[dim].getSlots() + point[dim];
  return slot;
}

/// The constant part comes last, so that it ends up in the instruction.
Value ThreadTile::getAddress(const Point &point, ArrayRef<int64_t> strides,
                             Value pointer, Type elementType) const {
  Value ofThread = b.i64(0);
  int64_t ofSlot = 0;
  for (int64_t dim : getVaryingDims(strides)) {
    ofThread = b.add(ofThread, b.mul(starts[dim], b.i64(strides[dim])));
    ofSlot += tiling.dims[dim].getPosition(point[dim]) * strides[dim];
  }
  return b.advance(b.advance(pointer, elementType, ofThread), elementType,
                   b.i64(ofSlot));
}

Value ThreadTile::load(const Point &point, ArrayRef<int64_t> strides,
                       Value pointer, Type type) const {
  Value inside = isInside(point, getVaryingDims(strides));
  Value address =
      getAddress(point, strides, pointer, getElementTypeOrSelf(type));
  // No load is marked invariant: LLVM would hoist it, registers or not.
  auto emit = [&]() -> CodeBuilder::Values {
    auto vector = dyn_cast<VectorType>(type);
    if (!vector)
      return {b.load(type, address)};
    return {LLVM::LoadOp::create(b, type, address,
                                 vector.getNumElements() * elementBytes(type))};
  };
  if (!inside)
    return emit().front();
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  return b.computeIf(inside, zero, emit).front();
}

} // namespace mlir::hop::cuda
