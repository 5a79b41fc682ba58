//===- Prepare.cpp - Admits a program from outside ------------------------===//
//
// Before:
//
//   func.func @row(%x, %i) { hop.dynamic_slice %x[%i] dims [0] in_bounds }
//   func.func @main(%x, %i) {
//     %r = call @row(%x, %i)
//     %s = arith.addf %r, %r fastmath<fast>
//   }
//
// After:
//
//   func.func @main(%x, %i) {
//     %r = hop.dynamic_slice %x[%i] dims [0]
//     %s = arith.addf %r, %r
//   }
//
// It rewrites upstream's scf, tensor and linalg too, and raises their loops.
// It cannot handle recursion, or an extent that depends on data.
//
//===----------------------------------------------------------------------===//

#include "lib/import/Prepare.h"
#include "dialects/hop/Marks.h"
#include "dialects/hop/OpAxes.h"
#include "lib/analysis/ExtentRules.h"
#include "lib/import/ElementTypes.h"
#include "lib/import/Inline.h"
#include "lib/import/Passes.h"
#include "lib/import/RaiseLoops.h"
#include "lib/import/Support.h"
#include "lib/import/upstream/Convert.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Verifier.h"

namespace mlir::hop {

#define GEN_PASS_DEF_PREPAREPASS
#include "lib/import/Passes.h.inc"

FailureOr<func::FuncOp> findEntry(ModuleOp module, StringRef entry) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  if (functions.empty())
    return emitError(module.getLoc(), "the program has no function");
  if (entry.empty() && functions.size() == 1)
    return functions.front();
  if (entry.empty())
    entry = "main";
  SmallVector<StringRef> names;
  for (func::FuncOp function : functions) {
    if (function.getName() == entry)
      return function;
    names.push_back(function.getName());
  }
  return emitError(module.getLoc()) << "the program has no function @" << entry
                                    << "; it has @" << llvm::join(names, ", @");
}

/// Flags such as `fastmath`, `overflow` and `exact` make an op undefined for
/// some inputs. Building the op anew drops them all, whatever their names.
static void dropFlags(Operation *op) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes());
  state.addAttributes(op->getDiscardableAttrDictionary().getValue());
  if (isa<arith::CmpFOp, arith::CmpIOp>(op))
    state.addAttribute("predicate", op->getAttr("predicate"));
  op->replaceAllUsesWith(OpBuilder(op).create(state));
  op->erase();
}

static Value atLeastZero(OpBuilder &builder, Value index) {
  auto clamp = index.getDefiningOp<arith::MaxSIOp>();
  if (getConstantIntValue(index).value_or(-1) >= 0 ||
      isa_and_present<tensor::DimOp, TapeCapacityOp>(index.getDefiningOp()) ||
      (clamp && isZeroInteger(clamp.getRhs())))
    return index;
  Value zero = arith::ConstantIndexOp::create(builder, index.getLoc(), 0);
  return arith::MaxSIOp::create(builder, index.getLoc(), index, zero);
}

/// The operands of `op` that give a `?`.
static MutableArrayRef<OpOperand> getExtentOperands(Operation *op) {
  if (auto scan = dyn_cast<ScanOp>(op))
    return scan.getDynamicLengthMutable();
  if (op->getNumRegions() != 0)
    return {};
  auto givesExtent = [](const OpAxis &axis) { return !!axis.extent; };
  return op->getOpOperands().take_back(
      llvm::count_if(getOpAxes(op), givesExtent));
}

/// An extent that is a minimum may depend on data, so no check before the call
/// can keep it from being negative. Such an extent counts as 0.
static void clampVaryingExtents(Operation *op) {
  for (OpOperand &extent : getExtentOperands(op)) {
    auto least = extent.get().getDefiningOp<arith::MinSIOp>();
    if (!least)
      continue;
    OpBuilder builder(op);
    Value lhs = atLeastZero(builder, least.getLhs());
    Value rhs = atLeastZero(builder, least.getRhs());
    if (lhs != least.getLhs() || rhs != least.getRhs())
      extent.set(arith::MinSIOp::create(builder, least.getLoc(), lhs, rhs));
  }
}

/// Leaves no promise that a wrong program could break.
static void makeTotal(Operation *op) {
  if (isSupportedElementwise(op))
    return dropFlags(op);
  if (auto slice = dyn_cast<DynamicSliceOp>(op))
    slice.setInBounds(false);
  if (auto update = dyn_cast<DynamicUpdateSliceOp>(op))
    update.setInBounds(false);
  clampVaryingExtents(op);
}

FailureOr<func::FuncOp> prepareProgram(ModuleOp module, StringRef entry) {
  FailureOr<func::FuncOp> function = findEntry(module, entry);
  if (failed(function) || failed(inlineCalls(*function)))
    return failure();
  // A program in Hop's own ops keeps the loops that its author chose.
  bool isUpstream = hasUpstreamOps(*function);
  if (failed(checkSupportedExcept(*function, isUpstream
                                                 ? convertUpstreamOps(*function)
                                                 : Refusals())) ||
      failed(checkNoCallbacks(*function, "saved")))
    return failure();
  // Hop's ops check more than upstream's, such as that a convolution fits.
  if (isUpstream && failed(verify(*function)))
    return failure();
  for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
    if (&op == function->getOperation())
      continue;
    op.dropAllUses();
    op.erase();
  }
  function->setPublic();
  for (unsigned number : llvm::seq(function->getNumArguments()))
    function->removeArgAttr(number, kElements.name);
  function->walk(makeTotal);
  simplifyElementTypes(*function);
  if (failed(deriveExtentRules(*function)))
    return failure();
  if (isUpstream)
    raiseLoops(*function);
  return function;
}

namespace {

struct PreparePass : impl::PreparePassBase<PreparePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(prepareProgram(getOperation(), entry)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::hop
