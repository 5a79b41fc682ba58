//===- StageBody.h - The arithmetic of a stage ------------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_CODEGEN_STAGEBODY_H
#define HOP_BACKENDS_COMMON_CODEGEN_STAGEBODY_H

#include "backends/common/codegen/CodeBuilder.h"
#include "dialects/hop/KernelOps.h"

namespace mlir::hop {

/// Emits the regions of a stage, on scalars or on vectors. It neither loads nor
/// stores. A set of totals has one value for each reduction.
class StageBody {
public:
  using Values = CodeBuilder::Values;

  explicit StageBody(StageOp stage) : stage(stage) {}

  size_t getNumReductions() const { return stage.getNumReductions(); }
  bool isFloatSum(size_t reduction) const {
    return stage.isFloatSum(reduction);
  }

  bool hasPieces() const { return !stage.getBody()->getOps<PieceOp>().empty(); }
  bool drawsRandomBits() const {
    return !stage.getBody()->getOps<ThreefryOp>().empty();
  }

  /// The totals of no terms.
  Values getIdentities(CodeBuilder &b, int64_t lanes) const;

  /// The elementwise outputs at `lanes` points, and then `totals` combined with
  /// their terms. `getPosition` takes a dimension of the stage. A set of totals
  /// must take the points of each dimension in increasing order.
  /// If the body has pieces, `arePresent` says for each input whether it covers
  /// those points.
  Values evaluate(CodeBuilder &b, int64_t lanes, ValueRange inputs,
                  ValueRange totals,
                  function_ref<Value(int64_t dim)> getPosition,
                  ValueRange arePresent = {}) const;

  /// `lhs` and `rhs` may hold several sets of totals, one after another. With
  /// `isInOrder`, the points of `rhs` come after those of `lhs`.
  Values combine(CodeBuilder &b, ValueRange lhs, ValueRange rhs,
                 bool isInOrder = false) const;

  /// The reduced outputs, from the totals and then the epilogue's own inits.
  Values finish(CodeBuilder &b, ValueRange arguments) const;

private:
  mutable StageOp stage;
};

/// `elementType` itself for one lane, and otherwise a vector of it.
Type withLanes(Type elementType, int64_t lanes);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_CODEGEN_STAGEBODY_H
