//===- HostStages.cpp - Stages that have the whole device -----------------===//

#include "backends/cuda/host/HostCalls.h"
#include "backends/cuda/host/HostEmitter.h"
#include "backends/cuda/teams/ThreadMapping.h"
#include "lib/analysis/Cost.h"
#include "lib/bufferize/buffers/Lifetimes.h"
#include "lib/schedule/fusion/Stages.h"
#include "mlir/IR/Matchers.h"
#include "runtime/cuda/Products.h"

namespace mlir::hop::cuda {

/// Enough to keep a multiprocessor busy. Larger stages go round again.
constexpr int64_t kMostBlocksPerMultiprocessor = 32;
/// A second kernel costs about as much as this many terms for each thread.
constexpr int64_t kLeastTermsToSplit = 32;
constexpr int64_t kMostParts = 1024;

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

bool HostEmitter::isLibraryProduct(StageOp op) const {
  if (!isMatrixProduct(op) || op.getEpilogue() ||
      !llvm::all_of(op.getInputs(), [](Value factor) {
        return isa<Float32Type, Float64Type>(elementTypeOf(factor));
      }))
    return false;
  // Below this, a plain kernel ends before cuBLAS has been called.
  double least =
      std::max<int64_t>(kLeastGemmWork, int64_t(2048) * limits.multiprocessors);
  return estimatePoints(op) >= least;
}

static bool isAllZeros(Value memref) {
  return llvm::all_of(getRootBuffers(memref), [](Value root) {
    auto constant = root.getDefiningOp<ConstantBufferOp>();
    return constant && matchPattern(constant.getValue(), m_AnyZeroFloat());
  });
}

void HostEmitter::emitProduct(StageOp op, const LoopNest &nest) {
  Value init = op.getInits().front();
  bool accumulates = !isAllZeros(init);
  if (accumulates && init != op.getOuts().front()) {
    // With no terms, the stage copies its init.
    LoopNest copy = nest;
    copy.dims.push_back(
        {b.i64(0), 0, /*isReduced=*/true, std::nullopt, b.i64(0)});
    for (LoopNest::Operand &operand : copy.operands)
      operand.strides.push_back(b.i64(0));
    launchStage(copy, /*lanes=*/1);
  }

  const LoopNest::Operand &lhs = nest.operands[0], &rhs = nest.operands[1],
                          &out = nest.operands[nest.reducedOutput(0)];
  SmallVector<Value> dims;
  for (auto [i, dim] : llvm::enumerate(nest.dims))
    dims.append({dim.extent, lhs.strides[i], rhs.strides[i], out.strides[i]});
  static_assert(sizeof(Product::Dim) == 4 * sizeof(int64_t) &&
                sizeof(Product) == 7 * sizeof(int64_t));
  Value product =
      packWords(b, {lhs.pointer, rhs.pointer, out.pointer,
                    b.i64(elementBytes(out.elementType)), b.i64(accumulates),
                    b.i64(nest.dims.size()), packWords(b, dims)});
  Value isDone = callHook(b, "multiply", b.getI64Type(), product);
  b.ifThen(b.compare(arith::CmpIPredicate::eq, isDone, b.i64(0)),
           [&] { emitGridStage(nest); });
}

//===----------------------------------------------------------------------===//
// The rest
//===----------------------------------------------------------------------===//

/// A `?` that is summed over is planned for as if it were endless: parts cost a
/// short sum little, while one block would take very long over a long one.
static int64_t estimateExtent(const LoopNest::Dim &dim) {
  return dim.isReduced ? dim.getStaticExtent().value_or(INT32_MAX)
                       : dim.estimate;
}

/// The outputs of `nest`, or the terms of each, clamped far above any limit.
static int64_t countPoints(const LoopNest &nest, bool reduced) {
  double points = 1;
  for (const LoopNest::Dim &dim : nest.dims)
    if (dim.isReduced == reduced)
      points *= estimateExtent(dim);
  return int64_t(std::clamp(points, 1.0, 0x1p40));
}

/// Whether neighbouring outputs read an input far apart, but neighbouring terms
/// read it side by side, as in a sum of rows.
static bool termsAreContiguous(const LoopNest &nest) {
  std::optional<size_t> lastKept, lastReduced;
  for (auto [i, dim] : llvm::enumerate(nest.dims))
    (dim.isReduced ? lastReduced : lastKept) = i;
  return lastKept && lastReduced &&
         llvm::any_of(
             ArrayRef(nest.operands).take_front(nest.getNumInputs()),
             [&](const LoopNest::Operand &input) {
               return input.getStaticStride(*lastReduced) == 1 &&
                      std::abs(input.getStaticStride(*lastKept).value_or(2)) >
                          1;
             });
}

/// The reduced dimension that is cut into parts.
static size_t findLongestReduced(const LoopNest &nest) {
  auto length = [](const LoopNest::Dim &dim) {
    return dim.isReduced ? estimateExtent(dim) : -1;
  };
  return std::ranges::max_element(nest.dims, {}, length) - nest.dims.begin();
}

void HostEmitter::emitGridStage(const LoopNest &nest) {
  int64_t outputs = countPoints(nest, /*reduced=*/false),
          terms = countPoints(nest, /*reduced=*/true);
  // The threads that each output can have if the device is to be full.
  int64_t spare = limits.multiprocessors * kMaxBlockThreads / outputs;
  bool isByRows = termsAreContiguous(nest);
  int64_t lanes = chooseLanes(spare, kBlockThreads, terms, isByRows);
  // Lanes are part of a warp, or else the whole block.
  if (lanes < kBlockThreads)
    lanes = std::min(lanes, kWarpSize);

  // Where neighbouring outputs read side by side, lanes would spoil that.
  int64_t lanesOfPart = !isByRows && outputs >= kWarpSize ? 1 : lanes;
  if (terms >= kLeastTermsToSplit * lanesOfPart &&
      terms >= kLeastTermsToSplit * kLeastTermsPerLane &&
      getConstantIntValue(countOutputs(b, nest)).value_or(0) > 0) {
    const LoopNest::Dim &longest = nest.dims[findLongestReduced(nest)];
    int64_t parts = std::min({spare / lanesOfPart, kMostParts,
                              terms / lanesOfPart / kLeastTermsPerLane,
                              estimateExtent(longest)});
    if (parts > 1)
      return emitSplitReduction(nest, lanesOfPart, parts);
  }
  launchStage(nest, lanes);
}

void HostEmitter::launchStage(const LoopNest &nest, int64_t lanes,
                              ArrayRef<LoopNest::Operand> partials) {
  Value most = b.i64(limits.multiprocessors * kMostBlocksPerMultiprocessor);
  Value blocks = b.createOrFold<arith::MinUIOp>(
      b.createOrFold<arith::CeilDivUIOp>(countOutputs(b, nest),
                                         b.i64(kBlockThreads / lanes)),
      most);
  if (deviceScalars.isOnDevice(blocks))
    blocks = b.i64(limits.multiprocessors * kMaxBlockThreads / kBlockThreads);
  launch("hop_stage_", blocks, kBlockThreads, [&] {
    emitStageLoops(b, *kernel, nest,
                   {getGridWorkers(b, *kernel), lanes, /*terms=*/partials});
  });
}

/// One kernel reduces each part of a dimension, and another combines the parts
/// in a fixed order.
void HostEmitter::emitSplitReduction(const LoopNest &nest, int64_t lanes,
                                     int64_t parts) {
  // This has the parts in place of the terms.
  LoopNest combine = nest;
  for (size_t dim : llvm::reverse(llvm::seq(nest.dims.size()))) {
    if (!nest.dims[dim].isReduced)
      continue;
    combine.dims.erase(combine.dims.begin() + dim);
    for (LoopNest::Operand &operand : combine.operands)
      operand.strides.erase(operand.strides.begin() + dim);
  }
  combine.dims.push_back(
      {b.i64(parts), parts, /*isReduced=*/true, std::nullopt, b.i64(0)});
  for (LoopNest::Operand &operand : combine.operands)
    operand.strides.push_back(b.i64(0));

  // A part's results are dense, and follow those of the part before.
  auto getDenseStrides = [&](const LoopNest &of) {
    SmallVector<Value> strides(of.dims.size(), b.i64(0));
    Value stride = b.i64(1);
    for (size_t dim : llvm::reverse(llvm::seq(of.dims.size())))
      if (!of.dims[dim].isReduced)
        strides[dim] =
            std::exchange(stride, b.mul(stride, of.dims[dim].extent));
    return strides;
  };
  int64_t outputs = *getConstantIntValue(countOutputs(b, nest));
  SmallVector<LoopNest::Operand> partials;
  for (size_t reduction : llvm::seq(nest.getNumReductions())) {
    Type type = nest.operands[nest.init(reduction)].elementType;
    partials.push_back({allocateScratch(parts * outputs * elementBytes(type)),
                        type, getDenseStrides(combine), /*isReadOnly=*/false});
    partials.back().strides.back() = b.i64(outputs);
  }

  int64_t blockThreads = std::min<int64_t>(
      kBlockThreads, llvm::alignTo(outputs * lanes, kWarpSize));
  int64_t blocksPerPart = llvm::divideCeil(outputs * lanes, blockThreads);
  size_t dim = findLongestReduced(nest);
  Value extent = nest.dims[dim].extent;
  Value length = b.createOrFold<arith::CeilDivUIOp>(extent, b.i64(parts));
  launch("hop_parts_", b.i64(parts * blocksPerPart), blockThreads, [&] {
    Value part = b.createOrFold<arith::DivUIOp>(kernel->getBlock(),
                                                b.i64(blocksPerPart));
    Value start = b.createOrFold<arith::MinUIOp>(b.mul(part, length), extent);
    LoopNest piece = nest;
    piece.narrow(b, dim, start,
                 b.createOrFold<arith::MinUIOp>(length, b.sub(extent, start)));
    auto mine = llvm::map_to_vector(partials, [&](LoopNest::Operand all) {
      all.pointer =
          b.advance(all.pointer, all.elementType, b.mul(part, b.i64(outputs)));
      all.strides = getDenseStrides(nest);
      return all;
    });
    Workers workers = getGridWorkers(b, *kernel);
    workers.count = b.i64(blocksPerPart * blockThreads);
    workers.number = b.sub(workers.number, b.mul(part, workers.count));
    emitStageLoops(b, *kernel, piece, {workers, lanes, /*terms=*/{}, mine});
  });
  launchStage(
      combine,
      std::bit_floor<uint64_t>(std::clamp<int64_t>(parts / 4, 1, kWarpSize)),
      partials);
}

} // namespace mlir::hop::cuda
