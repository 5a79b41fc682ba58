//===- TensorCanonicalize.cpp - Simplifies the structural ops -------------===//
//
// Views compose into one, and a broadcast moves outwards past the other views,
// so that whoever reads a tensor can see which of its dimensions are repeats.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/OpAxes.h"
#include "dialects/hop/Splats.h"
#include "dialects/hop/TensorBuilder.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::hop {

/// The shape of the result of `op`, read from its operands.
static MixedShape getResultShape(TensorBuilder &builder, Operation *op) {
  ShapedType type = shapedType(op->getResult(0));
  MixedShape shape = builder.shape(type.getShape());
  if (type.hasStaticShape())
    return shape;
  for (const OpAxis &axis : getOpAxes(op)) {
    if (!axis.resultDim || !type.isDynamicDim(*axis.resultDim))
      continue;
    if (axis.extent) {
      shape[*axis.resultDim] = axis.extent;
      continue;
    }
    auto [operand, dim] = axis.operandDims.front();
    shape[*axis.resultDim] = builder.extent(op->getOperand(operand), dim);
  }
  return shape;
}

static Value broadcastLike(TensorBuilder &builder, Operation *op, Value source,
                           ArrayRef<int64_t> dims) {
  return builder.broadcast(source, getResultShape(builder, op), dims);
}

/// An op that only rearranges the elements of its operands keeps a splat.
template <typename OpT>
static Value keepSplat(TensorBuilder &builder, OpT op) {
  TypedAttr splat = getSplatValue(op->getOperand(0));
  if (!splat || llvm::any_of(op->getOperands(), [&](Value operand) {
        return getSplatValue(operand) != splat;
      }))
    return nullptr;
  return broadcastLike(builder, op, builder.scalar(splat), {});
}

static SmallVector<int64_t> pick(ArrayRef<int64_t> values,
                                 ArrayRef<int64_t> positions) {
  return llvm::map_to_vector(
      positions, [&](int64_t position) { return values[position]; });
}

/// The input of `op`, if it has the result's type.
template <typename OpT>
static OpFoldResult foldIfSameType(OpT op) {
  return op.getInput().getType() == op.getType() ? op.getInput() : Value();
}

OpFoldResult CloneOp::fold(FoldAdaptor) { return getInput(); }

//===----------------------------------------------------------------------===//
// broadcast, transpose, reshape and flip
//===----------------------------------------------------------------------===//

OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldIfSameType(*this); }

static Value composeBroadcasts(TensorBuilder &builder, BroadcastOp op) {
  auto inner = op.getInput().getDefiningOp<BroadcastOp>();
  if (!inner)
    return nullptr;
  return broadcastLike(builder, op, inner.getInput(),
                       pick(op.getDims(), inner.getDims()));
}

void BroadcastOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                              MLIRContext *) {
  addRules<BroadcastOp, composeBroadcasts>(set);
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  return isIdentityPermutation(getDims()) ? getInput() : Value();
}

static Value composeTransposes(TensorBuilder &builder, TransposeOp op) {
  auto inner = op.getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return nullptr;
  return builder.transpose(inner.getInput(),
                           pick(inner.getDims(), op.getDims()));
}

static Value transposeBeforeBroadcast(TensorBuilder &builder, TransposeOp op) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return nullptr;
  ArrayRef<int64_t> real = broadcast.getDims();
  SmallVector<int64_t> order, dims;
  for (auto [to, from] : llvm::enumerate(op.getDims())) {
    if (const int64_t *found = llvm::find(real, from); found != real.end()) {
      order.push_back(found - real.begin());
      dims.push_back(to);
    }
  }
  return broadcastLike(builder, op,
                       builder.transpose(broadcast.getInput(), order), dims);
}

void TransposeOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                              MLIRContext *) {
  addRules<TransposeOp, keepSplat, composeTransposes, transposeBeforeBroadcast>(
      set);
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldIfSameType(*this); }

static Value composeReshapes(TensorBuilder &builder, ReshapeOp op) {
  auto inner = op.getInput().getDefiningOp<ReshapeOp>();
  if (!inner)
    return nullptr;
  return builder.reshape(inner.getInput(), op.getType().getShape());
}

/// Applies when the reshape splits and merges only repeated dimensions.
static Value reshapeBeforeBroadcast(TensorBuilder &builder, ReshapeOp op) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return nullptr;
  llvm::SmallDenseMap<int64_t, int64_t> survivors;
  for (const OpAxis &axis : getOpAxes(op)) {
    if (axis.resultDim && !axis.operandDims.empty())
      survivors[axis.operandDims.front().second] = *axis.resultDim;
  }
  SmallVector<int64_t> dims;
  for (int64_t dim : broadcast.getDims()) {
    if (survivors.contains(dim))
      dims.push_back(survivors[dim]);
    else if (broadcast.getType().getDimSize(dim) != 1)
      return nullptr;
  }
  Value source = builder.reshape(broadcast.getInput(),
                                 pick(op.getType().getShape(), dims));
  return broadcastLike(builder, op, source, dims);
}

void ReshapeOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                            MLIRContext *) {
  addRules<ReshapeOp, keepSplat, composeReshapes, reshapeBeforeBroadcast>(set);
}

OpFoldResult FlipOp::fold(FoldAdaptor) {
  bool isIdentity = llvm::all_of(
      getDims(), [&](int64_t dim) { return getType().getDimSize(dim) == 1; });
  return isIdentity ? getInput() : Value();
}

static Value composeFlips(TensorBuilder &builder, FlipOp op) {
  auto inner = op.getInput().getDefiningOp<FlipOp>();
  if (!inner)
    return nullptr;
  SmallVector<int64_t> dims;
  std::ranges::set_symmetric_difference(op.getDims(), inner.getDims(),
                                        std::back_inserter(dims));
  return builder.flip(inner.getInput(), dims);
}

static Value flipBeforeBroadcast(TensorBuilder &builder, FlipOp op) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return nullptr;
  SmallVector<int64_t> dims;
  for (auto [from, to] : llvm::enumerate(broadcast.getDims())) {
    if (llvm::is_contained(op.getDims(), to))
      dims.push_back(from);
  }
  return broadcastLike(builder, op, builder.flip(broadcast.getInput(), dims),
                       broadcast.getDims());
}

void FlipOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                         MLIRContext *) {
  addRules<FlipOp, keepSplat, composeFlips, flipBeforeBroadcast>(set);
}

//===----------------------------------------------------------------------===//
// slice, concatenate and pad
//===----------------------------------------------------------------------===//

OpFoldResult SliceOp::fold(FoldAdaptor) { return foldIfSameType(*this); }

/// The position of the last element that `op` takes along `dim`.
static int64_t getLastPosition(SliceOp op, int64_t dim) {
  return op.getOffsets()[dim] +
         (op.getType().getDimSize(dim) - 1) * op.getSteps()[dim];
}

static bool isEmpty(Value tensor) {
  return llvm::is_contained(shapeOf(tensor), 0);
}

static Value composeSlices(TensorBuilder &builder, SliceOp op) {
  auto inner = op.getInput().getDefiningOp<SliceOp>();
  if (!inner || isEmpty(op))
    return nullptr;
  SmallVector<int64_t> offsets(inner.getOffsets()), steps(inner.getSteps());
  for (auto [dim, size] : llvm::enumerate(op.getType().getShape())) {
    offsets[dim] += op.getOffsets()[dim] * steps[dim];
    steps[dim] = size == 1 ? 1 : steps[dim] * op.getSteps()[dim];
  }
  return builder.slice(inner.getInput(), offsets, shapeOf(op), steps);
}

static Value sliceBeforeBroadcast(TensorBuilder &builder, SliceOp op) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return nullptr;
  ArrayRef<int64_t> dims = broadcast.getDims();
  Value source = builder.slice(
      broadcast.getInput(), pick(op.getOffsets(), dims),
      pick(op.getType().getShape(), dims), pick(op.getSteps(), dims));
  return broadcastLike(builder, op, source, dims);
}

static Value sliceOnePiece(TensorBuilder &builder, SliceOp op) {
  auto join = op.getInput().getDefiningOp<ConcatenateOp>();
  if (!join || isEmpty(op))
    return nullptr;
  int64_t dim = join.getDim(), last = getLastPosition(op, dim);
  SmallVector<int64_t> offsets(op.getOffsets());
  for (Value piece : join.getInputs()) {
    int64_t extent = shapeOf(piece)[dim];
    if (offsets[dim] >= 0 && last < extent)
      return builder.slice(piece, offsets, shapeOf(op), op.getSteps());
    offsets[dim] -= extent;
    last -= extent;
  }
  return nullptr;
}

/// Applies when the slice takes only padding, or none.
static Value sliceThroughPad(TensorBuilder &builder, SliceOp op) {
  auto pad = op.getInput().getDefiningOp<PadOp>();
  if (!pad || isEmpty(op))
    return nullptr;
  SmallVector<int64_t> offsets(op.getOffsets()), steps(op.getSteps());
  bool avoidsPadding = true;
  for (auto [dim, extent] : llvm::enumerate(shapeOf(pad.getInput()))) {
    if (ShapedType::isDynamic(extent))
      continue;
    int64_t gap = extent > 1 ? pad.getInterior()[dim] + 1 : 1;
    int64_t first = offsets[dim] - pad.getLow()[dim];
    int64_t last = getLastPosition(op, dim) - pad.getLow()[dim];
    int64_t end = (extent - 1) * gap;
    if (last < 0 || first > end)
      return broadcastLike(builder, op, pad.getValue(), {});
    avoidsPadding &=
        first >= 0 && last <= end && first % gap == 0 && steps[dim] % gap == 0;
    offsets[dim] = first / gap;
    steps[dim] /= gap;
  }
  if (!avoidsPadding)
    return nullptr;
  return builder.slice(pad.getInput(), offsets, shapeOf(op), steps);
}

void SliceOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                          MLIRContext *) {
  addRules<SliceOp, keepSplat, composeSlices, sliceBeforeBroadcast,
           sliceOnePiece, sliceThroughPad>(set);
}

OpFoldResult ConcatenateOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? getInputs().front() : Value();
}

/// Drops empty pieces, and takes in the pieces of an inner concatenation.
static Value flattenPieces(TensorBuilder &builder, ConcatenateOp op) {
  SmallVector<Value> pieces;
  for (Value piece : op.getInputs()) {
    auto inner = piece.getDefiningOp<ConcatenateOp>();
    if (inner && inner.getDim() == op.getDim() && piece.hasOneUse())
      llvm::append_range(pieces, inner.getInputs());
    else if (shapeOf(piece)[op.getDim()] != 0)
      pieces.push_back(piece);
  }
  if (pieces.empty() || llvm::equal(pieces, op.getInputs()))
    return nullptr;
  return builder.concatenate(pieces, op.getDim());
}

/// Neighbouring slices of one tensor, joined in order, are one slice.
static Value rejoinSlices(TensorBuilder &builder, ConcatenateOp op) {
  auto first = op.getInputs().front().getDefiningOp<SliceOp>();
  if (!first || first.getSteps()[op.getDim()] != 1)
    return nullptr;
  SmallVector<int64_t> offsets(first.getOffsets());
  for (Value piece : op.getInputs()) {
    auto slice = piece.getDefiningOp<SliceOp>();
    if (!slice || slice.getInput() != first.getInput() ||
        slice.getOffsets() != ArrayRef(offsets) ||
        slice.getSteps() != first.getSteps())
      return nullptr;
    offsets[op.getDim()] += shapeOf(piece)[op.getDim()];
  }
  return builder.slice(first.getInput(), first.getOffsets(),
                       op.getType().getShape(), first.getSteps());
}

void ConcatenateOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                                MLIRContext *) {
  addRules<ConcatenateOp, keepSplat, flattenPieces, rejoinSlices>(set);
}

OpFoldResult PadOp::fold(FoldAdaptor) { return foldIfSameType(*this); }

void PadOp::getCanonicalizationPatterns(RewritePatternSet &set, MLIRContext *) {
  addRules<PadOp, keepSplat>(set);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

OpFoldResult ReduceOp::fold(FoldAdaptor) { return foldIfSameType(*this); }

static Value composeReductions(TensorBuilder &builder, ReduceOp op) {
  auto inner = op.getInput().getDefiningOp<ReduceOp>();
  if (!inner || inner.getKind() != op.getKind() || !inner->hasOneUse())
    return nullptr;
  SmallVector<int64_t> dims =
      pick(otherDims(rankOf(inner.getInput()), inner.getDims()), op.getDims());
  llvm::append_range(dims, inner.getDims());
  llvm::sort(dims);
  return builder.reduce(op.getKind(), inner.getInput(), dims);
}

static Value reduceIdentities(TensorBuilder &builder, ReduceOp op) {
  // No attribute holds a complex identity.
  if (isComplex(op))
    return nullptr;
  TypedAttr identity = getReductionIdentity(op.getKind(), elementTypeOf(op));
  if (getSplatValue(op.getInput()) != identity)
    return nullptr;
  return broadcastLike(builder, op, builder.scalar(identity), {});
}

static Value reduceUnitDims(TensorBuilder &builder, ReduceOp op) {
  if (llvm::any_of(pick(shapeOf(op.getInput()), op.getDims()),
                   [](int64_t extent) { return extent != 1; }))
    return nullptr;
  return builder.reshape(op.getInput(), op.getType().getShape());
}

void ReduceOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                           MLIRContext *) {
  addRules<ReduceOp, reduceIdentities, composeReductions, reduceUnitDims>(set);
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

/// Whether `window` is known to be all of `input`, wherever it starts.
static bool isWhole(Value window, Value input, ArrayRef<int64_t> dims) {
  return window.getType() == input.getType() &&
         ShapedType::isStaticShape(pick(shapeOf(input), dims));
}

OpFoldResult DynamicSliceOp::fold(FoldAdaptor) {
  return isWhole(getResult(), getInput(), getDims()) ? getInput() : Value();
}

OpFoldResult DynamicUpdateSliceOp::fold(FoldAdaptor) {
  return isWhole(getUpdate(), getInput(), getDims()) ? getUpdate() : Value();
}

static bool fitsStatically(DynamicSliceOp op) {
  return llvm::all_of(op.getDims(), [&](int64_t dim) {
    int64_t size = shapeOf(op)[dim], extent = shapeOf(op.getInput())[dim];
    return ShapedType::isStaticShape({size, extent}) && size <= extent;
  });
}

static Value sliceAtConstantStarts(TensorBuilder &builder, DynamicSliceOp op) {
  if (!fitsStatically(op))
    return nullptr;
  SmallVector<int64_t> offsets(rankOf(op), 0), steps(rankOf(op), 1);
  for (auto [dim, start] : llvm::zip(op.getDims(), op.getStarts())) {
    auto constant = dyn_cast_if_present<IntegerAttr>(getSplatValue(start));
    if (!constant)
      return nullptr;
    offsets[dim] = std::clamp<int64_t>(
        constant.getInt(), 0, shapeOf(op.getInput())[dim] - shapeOf(op)[dim]);
  }
  return builder.slice(op.getInput(), offsets, shapeOf(op), steps);
}

/// A window that moves only along repeats is the same everywhere.
static Value sliceRepeats(TensorBuilder &builder, DynamicSliceOp op) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast || llvm::any_of(op.getDims(), [&](int64_t dim) {
        return llvm::is_contained(broadcast.getDims(), dim);
      }))
    return nullptr;
  // A window that does not fit reads as zeros.
  if (!op.getInBounds() && !fitsStatically(op) && !isZeroSplat(broadcast))
    return nullptr;
  return broadcastLike(builder, op, broadcast.getInput(), broadcast.getDims());
}

void DynamicSliceOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                                 MLIRContext *) {
  addRules<DynamicSliceOp, sliceAtConstantStarts, sliceRepeats>(set);
}

} // namespace mlir::hop
