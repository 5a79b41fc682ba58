//===- Stages.h - Builds hop.stage ops on tensors ---------------*- C++ -*-===//

#ifndef HOP_LIB_SCHEDULE_FUSION_STAGES_H
#define HOP_LIB_SCHEDULE_FUSION_STAGES_H

#include "dialects/hop/KernelOps.h"
#include "dialects/hop/TensorBuilder.h"

namespace mlir::hop {

/// Collects the body and the outputs of one stage.
class StageBuilder {
public:
  StageBuilder(TensorBuilder &outer, ArrayRef<OpFoldResult> shape);

  /// The element of `tensor` at the stage's point: computed if its op has been
  /// added, and otherwise read.
  Value element(Value tensor);
  /// Adds the scalar form of an elementwise op.
  void addElementwise(Operation *op);
  /// Builds scalar ops in the body.
  TensorBuilder &body() { return inner; }

  /// Each of these adds a result. Elementwise results come first.
  void addOutput(Value scalar);
  /// Without an `init`, starts from the identity of `kind`.
  void addReduction(ReduceKind kind, Value term, ArrayRef<int64_t> dims,
                    Value init);

  StageOp finish();

private:
  Value computeIota(Value tensor, ArrayRef<int64_t> dims);

  TensorBuilder &outer;
  std::unique_ptr<Block> block = std::make_unique<Block>();
  TensorBuilder inner;
  MixedShape shape;
  DenseMap<Value, Value> elements;
  SmallVector<Value> inputs, inits, outputs, terms;
  SmallVector<Attribute> kinds;
  SmallVector<int64_t> reduced;
};

/// A stage that copies `tensor`, so that a view gets dense storage of its own.
Value materialize(TensorBuilder &builder, Value tensor);

/// Whether `stage` sums the product of its two inputs, and has no other output
/// than its epilogue's.
bool isContraction(StageOp stage);

/// The longest range between two neighbours among `edges`, which are where the
/// pieces that a stage reads begin and end along one dimension.
std::pair<int64_t, int64_t> findInterior(SmallVector<int64_t> edges);

/// Erases what rewriting has left unused.
void eraseDeadOps(func::FuncOp function);

} // namespace mlir::hop

#endif // HOP_LIB_SCHEDULE_FUSION_STAGES_H
