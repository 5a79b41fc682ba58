//===- OpAxes.cpp - Which dimensions of an op are one axis ----------------===//

#include "dialects/hop/OpAxes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::hop {
namespace {

/// Starts with one parallel axis for each dimension of the result.
class AxisList {
public:
  explicit AxisList(Operation *op) : op(op) {
    if (op->getNumResults() != 1 || !isa<TensorType>(op->getResultTypes()[0]))
      return;
    for (int64_t dim : llvm::seq(rankOf(op->getResult(0))))
      axes.emplace_back().resultDim = dim;
  }

  int64_t resultRank() const { return rankOf(op->getResult(0)); }

  void tie(unsigned operand, int64_t dim, int64_t axis) {
    axes[axis].operandDims.emplace_back(operand, dim);
  }

  /// Ties dimension `i` of `operand` to dimension `i` of the result, or marks
  /// the latter as mixed where `changes(i)`.
  void tieInOrder(unsigned operand, function_ref<bool(int64_t)> changes = {}) {
    for (int64_t dim : llvm::seq(rankOf(op->getOperand(operand)))) {
      if (changes && changes(dim))
        mix(dim);
      else
        tie(operand, dim, dim);
    }
  }

  int64_t add(AxisRole role) {
    axes.emplace_back().role = role;
    return static_cast<int64_t>(axes.size()) - 1;
  }

  void mix(int64_t axis) { axes[axis].role = AxisRole::Mixed; }

  /// Gives `extents`, in order, to the `?`s that no operand is tied to.
  void giveExtents(ValueRange extents) {
    for (int64_t dim : llvm::seq(resultRank())) {
      if (axes[dim].operandDims.empty() &&
          shapedType(op->getResult(0)).isDynamicDim(dim)) {
        axes[dim].extent = extents.front();
        extents = extents.drop_front();
      }
    }
  }

  /// Each operand dimension that is still untied becomes a mixed axis.
  SmallVector<OpAxis> finish() {
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isa<TensorType>(operand.get().getType()))
        continue;
      for (int64_t dim : llvm::seq(rankOf(operand.get()))) {
        std::pair place{operand.getOperandNumber(), dim};
        if (llvm::none_of(axes, [&](const OpAxis &axis) {
              return llvm::is_contained(axis.operandDims, place);
            }))
          tie(place.first, dim, add(AxisRole::Mixed));
      }
    }
    return std::move(axes);
  }

private:
  Operation *op;
  SmallVector<OpAxis> axes;
};

} // namespace

static void describeMatmul(AxisList &axes) {
  int64_t row = axes.resultRank() - 2, column = row + 1;
  int64_t inner = axes.add(AxisRole::Summed);
  for (int64_t dim : llvm::seq(column + 1)) {
    axes.tie(0, dim, dim == column ? inner : dim);
    axes.tie(1, dim, dim == row ? inner : dim);
  }
}

/// A dimension survives a reshape if its extent, and the number of elements
/// since the last `?`, are the same on both sides. Without elements that says
/// nothing, and only a `?` survives.
static void describeReshape(AxisList &axes, ReshapeOp op) {
  auto locate = [](ArrayRef<int64_t> shape) {
    SmallVector<std::array<int64_t, 3>> places;
    int64_t run = 0, before = 1;
    for (int64_t extent : shape) {
      places.push_back({run, before, extent});
      run += ShapedType::isDynamic(extent) ? 1 : 0;
      before = ShapedType::isDynamic(extent) ? 1 : before * extent;
    }
    return places;
  };
  auto from = locate(shapeOf(op.getInput()));
  bool isEmpty = llvm::is_contained(shapeOf(op), 0);
  auto *next = from.begin();
  for (auto [dim, place] : llvm::enumerate(locate(op.getType().getShape()))) {
    auto *match = std::find(next, from.end(), place);
    if (match == from.end() || (isEmpty && !op.getType().isDynamicDim(dim))) {
      axes.mix(static_cast<int64_t>(dim));
      continue;
    }
    axes.tie(0, match - from.begin(), static_cast<int64_t>(dim));
    next = match + 1;
  }
}

static void describeReduction(AxisList &axes, Value input,
                              ArrayRef<int64_t> dims, AxisRole role) {
  int64_t kept = 0;
  for (int64_t dim : llvm::seq(rankOf(input)))
    axes.tie(0, dim, llvm::is_contained(dims, dim) ? axes.add(role) : kept++);
}

static void describeGather(AxisList &axes, GatherOp op) {
  auto batch = static_cast<int64_t>(op.getBatchDims());
  axes.tieInOrder(1);
  for (int64_t dim : llvm::seq(rankOf(op.getInput()))) {
    if (dim != batch)
      axes.tie(0, dim,
               dim < batch ? dim : dim - batch - 1 + rankOf(op.getIndices()));
  }
}

static void describeScatter(AxisList &axes, ScatterAddOp op) {
  auto batch = static_cast<int64_t>(op.getBatchDims());
  int64_t picks = rankOf(op.getIndices());
  axes.tieInOrder(0);
  axes.mix(batch);
  for (int64_t dim : llvm::seq(picks)) {
    int64_t axis = dim < batch ? dim : axes.add(AxisRole::Mixed);
    axes.tie(1, dim, axis);
    axes.tie(2, dim, axis);
  }
  for (int64_t dim : llvm::seq(picks, rankOf(op.getUpdates())))
    axes.tie(2, dim, dim - picks + batch + 1);
}

SmallVector<OpAxis> getOpAxes(Operation *op) {
  AxisList axes(op);
  auto resizes = [&](int64_t dim) {
    return shapeOf(op->getOperand(0))[dim] != shapeOf(op->getResult(0))[dim];
  };
  auto among = [](ArrayRef<int64_t> dims) {
    return [dims](int64_t dim) { return llvm::is_contained(dims, dim); };
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](MatmulOp) { describeMatmul(axes); })
      .Case([&](ReshapeOp reshape) { describeReshape(axes, reshape); })
      .Case([&](GatherOp gather) { describeGather(axes, gather); })
      .Case([&](ScatterAddOp scatter) { describeScatter(axes, scatter); })
      .Case<SliceOp, PadOp>([&](auto) { axes.tieInOrder(0, resizes); })
      .Case<CloneOp, StopGradientOp>([&](auto) { axes.tieInOrder(0); })
      .Case([&](BroadcastOp broadcast) {
        for (auto [from, to] : llvm::enumerate(broadcast.getDims()))
          axes.tie(0, static_cast<int64_t>(from), to);
        axes.giveExtents(broadcast.getExtents());
      })
      .Case([&](TransposeOp transpose) {
        for (auto [to, from] : llvm::enumerate(transpose.getDims()))
          axes.tie(0, from, static_cast<int64_t>(to));
      })
      .Case([&](ConcatenateOp join) {
        auto dim = static_cast<int64_t>(join.getDim());
        for (unsigned input : llvm::seq(op->getNumOperands()))
          axes.tieInOrder(input, among(dim));
      })
      .Case([&](FlipOp flip) {
        axes.tieInOrder(0);
        for (int64_t dim : flip.getDims())
          axes.mix(dim);
      })
      .Case([&](IotaOp iota) {
        axes.mix(0);
        axes.giveExtents(iota.getExtents());
      })
      .Case([&](tensor::EmptyOp empty) {
        axes.giveExtents(empty.getDynamicSizes());
      })
      .Case([&](ReduceOp reduce) {
        bool isSum = reduce.getKind() == ReduceKind::Sum;
        describeReduction(axes, reduce.getInput(), reduce.getDims(),
                          isSum ? AxisRole::Summed : AxisRole::Mixed);
      })
      .Case([&](LogSumExpOp reduce) {
        describeReduction(axes, reduce.getInput(), reduce.getDims(),
                          AxisRole::Mixed);
      })
      .Case([&](DynamicSliceOp slice) {
        axes.tieInOrder(0, among(slice.getDims()));
        axes.giveExtents(slice.getExtents());
      })
      .Case([&](DynamicUpdateSliceOp update) {
        axes.tieInOrder(0);
        axes.tieInOrder(update.getUpdateMutable().getOperandNumber(),
                        among(update.getDims()));
      })
      .Default([&](Operation *) {
        if (isElementwise(op)) {
          for (OpOperand &operand : op->getOpOperands()) {
            if (isa<TensorType>(operand.get().getType()))
              axes.tieInOrder(operand.getOperandNumber());
          }
          return;
        }
        SplatElementsAttr splat;
        if (op->getNumResults() == 1 &&
            isa<TensorType>(op->getResultTypes()[0]) &&
            !matchPattern(op, m_Constant(&splat))) {
          for (int64_t dim : llvm::seq(axes.resultRank()))
            axes.mix(dim);
        }
      });
  return axes.finish();
}

} // namespace mlir::hop
