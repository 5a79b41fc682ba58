//===- ScanRule.cpp - The gradient of a scan is a reversed scan -----------===//
//
//   c, ys = scan(f, c0, xs)
//
// becomes
//
//   c, ys, cs = scan(f, and also output the incoming carry, c0, xs)
//   (dc0, dw), dxs = scan reverse((dc, dw), (cs, xs, dys)) {
//     compute f again, then its derivative
//   }
//
// where w is what f captures. The partitioner later trades the second run of f
// for saved values.
//
// In forward mode the scan stays one, with tangents among its carries, its
// inputs and its outputs.
//
//===----------------------------------------------------------------------===//

#include "dialects/hop/Marks.h"
#include "lib/autodiff/DifferentiableOp.h"
#include "lib/autodiff/rules/LoopAdjoints.h"

namespace mlir::hop {

using Values = SmallVector<Value>;

/// Makes `scan` stack the carries that each step starts from.
static Values stackCarries(ScanOp scan, ReverseSweep &sweep) {
  TensorBuilder b(scan);
  ScanOp stacking =
      b.scan(scan.getInits(), scan.getXs(), b.length(scan), scan.getReverse(),
             [&](ValueRange carries, ValueRange) {
               Values yielded =
                   b.inlineCopy(scan.getBody(), b.getBlock()->getArguments());
               llvm::append_range(yielded, carries);
               return yielded;
             });
  stacking.setCheckpointAttr(scan.getCheckpointAttr());
  if (IntegerAttr mark = kAssociative.get(scan))
    kAssociative.set(stacking, mark);
  sweep.replaceLater(scan, stacking);
  return stacking.getResults().drop_front(scan.getNumResults());
}

static LogicalResult pullBackScan(ScanOp scan, ReverseSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  Values inputs = stackCarries(scan, sweep);
  llvm::append_range(inputs, scan.getXs());
  size_t numArguments = inputs.size();
  Values dys = sweep.takeIfAny(scan.getYs());
  llvm::copy_if(dys, std::back_inserter(inputs), std::identity());

  LoopAdjoints adjoints(sweep, scan);
  Values inits = adjoints.takeInits();
  ScanOp backward =
      b.scan(inits, inputs, b.length(scan), !scan.getReverse(),
             [&](ValueRange carried, ValueRange slices) {
               size_t next = numArguments;
               Values outputs = llvm::map_to_vector(dys, [&](Value dy) {
                 return dy ? slices[next++] : Value();
               });
               return adjoints.buildStep(
                   carried, slices.take_front(numArguments), outputs);
             });
  // A gradient of this gradient keeps to the same segments.
  backward.setCheckpointAttr(scan.getCheckpointAttr());
  if (kAssociative.isOn(scan))
    markAssociative(backward, 0);

  if (failed(adjoints.finish(backward.getFinalCarries())))
    return failure();
  sweep.add(sweep.whereActive(scan.getXs(), scan.getSlices()),
            Values(backward.getYs()));
  return success();
}

static LogicalResult pushForwardScan(ScanOp scan, ForwardSweep &sweep) {
  TensorBuilder &b = sweep.getBuilder();
  SmallVector<unsigned> carries = findActiveCarries(scan, sweep.getActivity());
  SmallVector<unsigned> inputs = sweep.findActive(scan.getSlices());
  SmallVector<unsigned> outputs = sweep.findActive(scan.getYs());
  Values inits = sweep.withTangents(scan.getInits(), carries);
  Values xs = sweep.withTangents(scan.getXs(), inputs);
  auto buildStep = [&](ValueRange carried, ValueRange slices) {
    sweep.replace(scan.getCarries(), carries, carried);
    sweep.replace(scan.getSlices(), inputs, slices);
    sweep.takeOps(scan.getBody());
    Values yielded = sweep.withTangents(scan.getNextCarries(), carries);
    llvm::append_range(yielded,
                       sweep.withTangents(scan.getStepOutputs(), outputs));
    return yielded;
  };
  ScanOp both = b.scan(inits, xs, b.length(scan), scan.getReverse(), buildStep);
  both.setCheckpointAttr(scan.getCheckpointAttr());
  sweep.replace(scan.getFinalCarries(), carries, both.getFinalCarries());
  sweep.replace(scan.getYs(), outputs, both.getYs());
  LogicalResult status = sweep.retire(scan, both);

  // An associative function of values is one of values and tangents too.
  if (IntegerAttr mark = kAssociative.get(scan)) {
    bool isPaired = mark.getInt() == scan.getNumCarries() &&
                    scan.getNumCarries() == scan.getXs().size() &&
                    carries == inputs;
    markAssociative(both, isPaired ? both.getNumCarries() : 0);
  }
  return status;
}

void attachScanRule(MLIRContext &context) {
  attachRule<ScanOp, pullBackScan, pushForwardScan>(context);
}

} // namespace mlir::hop
