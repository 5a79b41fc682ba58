//===- ExpandMath.cpp - Hop's own meaning of arith and math ops -----------===//
//
// Replaces transcendental functions by the arithmetic in functions/, and guards
// the integer ops that LLVM leaves undefined for some operands:
//
//   %q = arith.divui %a, %b  =>  %none = arith.cmpi eq, %b, %c0
//                                %safe = arith.select %none, %c1, %b
//                                %some = arith.divui %a, %safe
//                                %q = arith.select %none, %c-1, %some
//
// Tensors are left alone, and so is `index`, which never holds a user's data.
//
//===----------------------------------------------------------------------===//

#include "backends/common/math/Expansions.h"
#include "backends/common/math/Passes.h"
#include "dialects/hop/HopOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

namespace mlir::hop {

#define GEN_PASS_DEF_EXPANDMATHPASS
#include "backends/common/math/Passes.h.inc"

namespace {

bool isExpandable(Type type) {
  if (auto vector = dyn_cast<VectorType>(type); vector && vector.getRank() == 1)
    type = vector.getElementType();
  return isa<FloatType, IntegerType>(type);
}

/// Upstream has no lowering of this op to LLVM.
Value expandIsInf(ImplicitLocOpBuilder &b, Value x) {
  Value infinity = createSplat(
      b, x.getType(), b.getFloatAttr(getElementTypeOrSelf(x), INFINITY));
  return arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ,
                               math::AbsFOp::create(b, x), infinity);
}

Value expand(ImplicitLocOpBuilder &b, Operation *op, bool libraryFunctions) {
  if (isa<math::IsInfOp>(op))
    return expandIsInf(b, op->getOperand(0));
  if (auto cipher = dyn_cast<ThreefryOp>(op))
    return expandThreefry(b, cipher.getKey(), cipher.getCounter());
  if (Value result = expandNarrowConversion(b, op))
    return result;
  if (!isa<FloatType>(getElementTypeOrSelf(op->getResult(0))))
    return expandPartialIntegerOp(b, op);
  if (Value result = expandTranscendental(b, op))
    return result;
  return libraryFunctions ? expandLibraryFunction(b, op) : nullptr;
}

bool isBetweenHalfAndSingle(Operation *op) {
  Type from = elementTypeOf(op->getOperand(0)),
       to = elementTypeOf(op->getResult(0));
  return (from.isF16() && to.isF32()) || (from.isF32() && to.isF16());
}

struct ExpandMathPass : impl::ExpandMathPassBase<ExpandMathPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      if (op->getNumResults() != 1 || op->getNumOperands() == 0 ||
          !isExpandable(op->getResult(0).getType()) ||
          (convertsHalves && isBetweenHalfAndSingle(op)))
        return;
      ImplicitLocOpBuilder b(op->getLoc(), op);
      Value result = expand(b, op, libraryFunctions);
      if (!result)
        return;
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    });
  }
};

} // namespace
} // namespace mlir::hop
