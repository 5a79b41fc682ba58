//===- StructuralRules.cpp - Derivatives of products and views ------------===//

#include "dialects/hop/Formula.h"
#include "lib/autodiff/DifferentiableOp.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::hop {

static void pullBackMatmul(MatmulOp op, ReverseSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  auto transposed = [&](Value matrix) {
    return b.moveDim(matrix, rankOf(matrix) - 1, rankOf(matrix) - 2);
  };
  Value g = sweep.take(op.getResult()), lhs = op.getLhs(), rhs = op.getRhs();
  if (sweep.isActive(lhs))
    sweep.add(lhs, b.matmul(g, transposed(rhs)));
  if (sweep.isActive(rhs))
    sweep.add(rhs, b.matmul(transposed(lhs), g));
}

static Value pushForwardMatmul(MatmulOp op, ForwardSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  Value left = sweep.getTangent(op.getLhs());
  Value right = sweep.getTangent(op.getRhs());
  left = left ? b.matmul(left, op.getRhs()) : nullptr;
  right = right ? b.matmul(op.getLhs(), right) : nullptr;
  if (left && right)
    return b.add(left, right);
  return left ? left : right;
}

static void pullBackBroadcast(BroadcastOp op, ReverseSweep &sweep) {
  Value g = sweep.take(op.getResult());
  sweep.add(op.getInput(),
            sweep.getBuilder().sum(g, otherDims(rankOf(g), op.getDims())));
}

static void pullBackTranspose(TransposeOp op, ReverseSweep &sweep) {
  Value g = sweep.take(op.getResult());
  sweep.add(op.getInput(), sweep.getBuilder().transpose(
                               g, invertPermutationVector(op.getDims())));
}

static void pullBackReshape(ReshapeOp op, ReverseSweep &sweep) {
  Value g = sweep.take(op.getResult());
  sweep.add(op.getInput(),
            sweep.getBuilder().reshape(g, shapeOf(op.getInput())));
}

static void pullBackFlip(FlipOp op, ReverseSweep &sweep) {
  Value g = sweep.take(op.getResult());
  sweep.add(op.getInput(), sweep.getBuilder().flip(g, op.getDims()));
}

static void pullBackSlice(SliceOp op, ReverseSweep &sweep) {
  Value g = sweep.take(op.getResult());
  if (llvm::is_contained(shapeOf(g), 0))
    return;
  // Going straight to the whole saves summing the parts of a part first.
  Adjoint::Slice part{g, llvm::to_vector(op.getOffsets()),
                      llvm::to_vector(op.getSteps())};
  for (SliceOp outer; (outer = op.getInput().getDefiningOp<SliceOp>()) &&
                      outer->getBlock() == op->getBlock();
       op = outer) {
    for (auto [offset, step, outerOffset, outerStep] : llvm::zip(
             part.offsets, part.steps, outer.getOffsets(), outer.getSteps())) {
      offset = outerOffset + offset * outerStep;
      step *= outerStep;
    }
  }
  sweep.addPart(op.getInput(), std::move(part));
}

static void pullBackConcatenate(ConcatenateOp op, ReverseSweep &sweep) {
  Value g = sweep.take(op.getResult());
  int64_t dim = op.getDim(), offset = 0;
  for (Value input : op.getInputs()) {
    int64_t size = shapeOf(input)[dim];
    sweep.add(input, sweep.getBuilder().sliceDim(g, dim, offset, size));
    offset += size;
  }
}

static void pullBackPad(PadOp op, ReverseSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  Formula g{&b, sweep.take(op.getResult())};
  Value input = op.getInput();
  auto steps = llvm::map_to_vector(op.getInterior(),
                                   [](int64_t gap) { return gap + 1; });
  sweep.add(input, b.slice(g, op.getLow(), shapeOf(input), steps));
  if (!sweep.isActive(op.getValue()))
    return;
  Value isPadding = b.pad(b.full(b.shape(input), b.getI1Type(), 0),
                          b.scalar(b.getBoolAttr(true)), op.getLow(),
                          op.getHigh(), op.getInterior());
  sweep.add(op.getValue(),
            b.sum(g.onlyIf(isPadding), otherDims(rankOf(g), {})));
}

// The cotangent of a complex number is the conjugate of those of its parts.

static void pullBackComplex(ComplexOp op, ReverseSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  auto parts = b.toPlain(sweep.take(op.getResult()));
  sweep.add(op->getOperands(), {parts[0], -Formula{&b, parts[1]}});
}

static void pullBackPart(Operation *op, ReverseSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  Formula g{&b, sweep.take(op->getResult(0))}, zeros = g.with(0.0);
  sweep.add(op->getOperand(0),
            isa<RealOp>(op) ? b.complex(g, zeros) : b.complex(zeros, -g));
}

void attachStructuralRules(MLIRContext &context) {
  attachLinearRule<ComplexOp, pullBackComplex>(context);
  attachLinearRule<RealOp, pullBackPart>(context);
  attachLinearRule<ImagOp, pullBackPart>(context);
  attachRule<MatmulOp, pullBackMatmul, pushForwardMatmul>(context);
  attachLinearRule<BroadcastOp, pullBackBroadcast>(context);
  attachLinearRule<TransposeOp, pullBackTranspose>(context);
  attachLinearRule<ReshapeOp, pullBackReshape>(context);
  attachLinearRule<FlipOp, pullBackFlip>(context);
  attachLinearRule<SliceOp, pullBackSlice>(context);
  attachLinearRule<ConcatenateOp, pullBackConcatenate>(context);
  attachLinearRule<PadOp, pullBackPad>(context);
}

} // namespace mlir::hop
