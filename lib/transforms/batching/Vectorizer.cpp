//===- Vectorizer.cpp - Copies blocks with one more axis ------------------===//

#include "lib/transforms/batching/Vectorizer.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::hop {

using Values = Vectorizer::Values;

constexpr StringLiteral kRaggedExtent =
    "has an extent that may differ from row to row";

Values Vectorizer::copyBlock(Block *block, ValueRange arguments,
                             ValueRange targets) {
  bind(block->getArguments(), arguments);
  for (Operation &op : block->without_terminator()) {
    if (hasFailed)
      break;
    builder.setLoc(op.getLoc());
    copyOp(&op);
  }
  return lookupFor(block->back().getOperands(), targets);
}

void Vectorizer::bind(ValueRange originals, ValueRange copies) {
  for (auto [original, copy] : llvm::zip(originals, copies)) {
    bool isBatched = batched.contains(original);
    batcher.bind(original, isBatched ? batcher.fromStored(copy) : copy,
                 isBatched);
  }
}

Values Vectorizer::lookupFor(ValueRange originals, ValueRange targets) {
  Values copies;
  for (auto [number, original] : llvm::enumerate(originals)) {
    bool isShared =
        number < targets.size() && !batched.contains(targets[number]);
    copies.push_back(isShared
                         ? batcher.lookup(original)
                         : batcher.toStored(batcher.lookupBatched(original)));
  }
  return copies;
}

void Vectorizer::copyOp(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<ScanOp, CondOp, WhileLoopOp, CustomVjpOp>(
          [&](auto control) { copyControlFlow(control); })
      .Default([&](Operation *) {
        if (op->getNumRegions() != 0 || isa<func::CallOp>(op))
          refuse(op, "has no batching rule");
        else if (failed(batcher.batchOp(op)))
          refuse(op, kRaggedExtent);
      });
}

void Vectorizer::refuse(Operation *op, StringRef problem) {
  op->emitOpError() << "cannot be mapped over a batch: it " << problem;
  hasFailed = true;
}

void Vectorizer::finish(Operation *op, Operation *copy) {
  copy->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  bind(op->getResults(), copy->getResults());
}

void Vectorizer::copyControlFlow(ScanOp scan) {
  Value dynamicLength = scan.getDynamicLength();
  if (batched.contains(dynamicLength))
    return scan.getYs().empty() ? batcher.mapRows(scan)
                                : refuse(scan, kRaggedExtent);

  Values inits = lookupFor(scan.getInits(), scan.getCarries());
  // Time must come first, and a leading batch gives way to it.
  auto swapTime = [&](Value original, Value copy) {
    bool isBatchFirst = batched.contains(original) && !batcher.storesBatchLast;
    return isBatchFirst ? builder.moveDim(copy, 0, 1) : copy;
  };
  Values xs = llvm::map_to_vector(scan.getXs(), [&](Value input) {
    return swapTime(input, lookupFor(input, input).front());
  });
  OpFoldResult length = builder.getIndexAttr(scan.getNumSteps());
  if (dynamicLength)
    length = batcher.lookup(dynamicLength);
  ScanOp copy = builder.scan(
      inits, xs, length, scan.getReverse(), [&](ValueRange, ValueRange) {
        return copyBlock(scan.getBody(), builder.getBlock()->getArguments(),
                         scan.getResults());
      });
  copy.setCheckpointAttr(scan.getCheckpointAttr());
  finish(scan, copy);
  if (hasFailed)
    return;
  for (auto [stack, copied] : llvm::zip(scan.getYs(), copy.getYs()))
    bind(stack, swapTime(stack, copied));
}

void Vectorizer::copyControlFlow(CondOp cond) {
  if (batched.contains(cond.getPredicate()))
    return copyDivergent(cond);
  finish(
      cond,
      builder.cond(
          batcher.lookup(cond.getPredicate()),
          [&] { return copyBlock(cond.getThenBlock(), {}, cond.getResults()); },
          [&] {
            return copyBlock(cond.getElseBlock(), {}, cond.getResults());
          }));
}

void Vectorizer::copyControlFlow(WhileLoopOp loop) {
  if (batched.contains(loop.getCondition()))
    return copyDivergent(loop);
  WhileLoopOp copy = builder.whileLoop(
      lookupFor(loop.getInits(), loop.getCarries()),
      [&](ValueRange carries) {
        return copyBlock(loop.getConditionBlock(), carries, loop.getCondition())
            .front();
      },
      [&](ValueRange carries) {
        return copyBlock(loop.getBody(), carries, loop.getCarries());
      });
  copy.getProperties() = loop.getProperties();
  finish(loop, copy);
}

void Vectorizer::copyControlFlow(CustomVjpOp op) {
  bool isBatched = llvm::any_of(
      op.getResults(), [&](Value result) { return batched.contains(result); });
  auto targets = [&](ValueRange values) {
    return isBatched ? ValueRange() : values;
  };
  auto copyRegion = [&](Block *block, Region &region, TypeRange types) {
    OpBuilder::InsertionGuard guard(builder);
    Block *copy = builder.createBlock(
        &region, {}, types, SmallVector<Location>(types.size(), op.getLoc()));
    Values yielded = copyBlock(block, copy->getArguments(),
                               targets(block->back().getOperands()));
    return llvm::to_vector(YieldOp::create(builder, yielded).getOperandTypes());
  };

  // The result types are known only once the first region is built.
  Values inputs = lookupFor(op.getInputs(), targets(op.getInputs()));
  auto copy = CustomVjpOp::create(builder, op.getResultTypes(), inputs);
  SmallVector<Type> types = copyRegion(op.getForwardBlock(), copy.getForward(),
                                       copy.getOperandTypes());
  for (auto [result, type] : llvm::zip(copy.getResults(), types))
    result.setType(type);
  std::rotate(types.begin(), types.begin() + op.getNumResults(), types.end());
  copyRegion(op.getBackwardBlock(), copy.getBackward(), types);
  finish(op, copy);
}

} // namespace mlir::hop
