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
    bool isShared = number < targets.size() && targets[number] &&
                    !batched.contains(targets[number]);
    copies.push_back(isShared
                         ? batcher.lookup(original)
                         : batcher.toStored(batcher.lookupBatched(original)));
  }
  return copies;
}

void Vectorizer::copyOp(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<ScanOp, CondOp, WhileLoopOp>(
          [&](auto control) { copyControlFlow(control); })
      .Case<CustomVjpOp, CustomJvpOp>([&](Operation *) { copyWithRule(op); })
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

void Vectorizer::copyWithRule(Operation *op) {
  bool isBatched = llvm::any_of(
      op->getResults(), [&](Value result) { return batched.contains(result); });
  auto targets = [&](ValueRange values) {
    return isBatched ? ValueRange() : values;
  };
  Values inputs = lookupFor(op->getOperands(), targets(op->getOperands()));
  Operation *copy = builder.insert(op->cloneWithoutRegions());
  copy->setOperands(inputs);
  auto copyRegion = [&](unsigned number, ValueRange models) {
    OpBuilder::InsertionGuard guard(builder);
    Block *from = &op->getRegion(number).front();
    Block *to =
        builder.createBlock(&copy->getRegion(number), {}, models.getTypes(),
                            SmallVector<Location>(models.size(), op->getLoc()));
    Values yielded = copyBlock(from, to->getArguments(),
                               targets(from->back().getOperands()));
    YieldOp::create(builder, yielded);
    return yielded;
  };

  // The result types are known only once the first region is built.
  Values given = copyRegion(0, inputs);
  for (auto [result, yielded] : llvm::zip(copy->getResults(), given))
    result.setType(yielded.getType());
  if (auto custom = dyn_cast<CustomJvpOp>(copy))
    given = custom.getRuleOperands(inputs);
  else
    std::ranges::rotate(given, given.begin() + op->getNumResults());
  copyRegion(1, given);
  finish(op, copy);
}

} // namespace mlir::hop
