//===- Batcher.cpp - Copies ops with one more, leading, axis --------------===//

#include "lib/transforms/batching/Batcher.h"
#include "dialects/hop/Loops.h"
#include "dialects/hop/OpAxes.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::hop {

using Values = SmallVector<Value>;

static Value fromTensor(TensorBuilder &builder, Value tensor, Type type) {
  if (isa<TensorType>(type))
    return tensor;
  if (type.isIndex())
    return builder.toIndex(tensor);
  return tensor::ExtractOp::create(builder, tensor, ValueRange());
}

LogicalResult Batcher::batchOp(Operation *op) {
  builder.setLoc(op->getLoc());
  if (!isAnyBatched(op->getOperands())) {
    builder.clone(*op, copies);
    return success();
  }
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    OpFoldResult size =
        builder.extent(lookup(dim.getSource()), *dim.getConstantIndex() + 1);
    bind(dim, builder.index(size), /*isBatched=*/false);
    return success();
  }
  if (llvm::any_of(getOpAxes(op), [&](const OpAxis &axis) {
        return axis.extent && isBatched(axis.extent);
      }))
    return failure();
  auto rule = dyn_cast<BatchableOp>(op);
  if (rule && !isAnyBatched(rule.getSharedOperands())) {
    Value stored = storesBatchLast ? batchAlongLastDim(op) : nullptr;
    bind(op->getResult(0), stored ? fromStored(stored) : rule.batch(*this),
         /*isBatched=*/true);
  } else if (isa<tensor::ExtractOp, tensor::FromElementsOp>(op)) {
    bind(op->getResult(0), lookup(op->getOperand(0)), /*isBatched=*/true);
  } else if (op->hasTrait<OpTrait::Elementwise>()) {
    bind(op->getResult(0), fromStored(batchElementwise(op)),
         /*isBatched=*/true);
  } else {
    mapRows(op);
  }
  return success();
}

Value Batcher::toStored(Value batched) {
  return storesBatchLast ? builder.moveDim(batched, 0, rankOf(batched) - 1)
                         : batched;
}

Value Batcher::fromStored(Value stored) {
  return storesBatchLast ? builder.moveDim(stored, rankOf(stored) - 1, 0)
                         : stored;
}

Values Batcher::lookupStored(ValueRange originals) {
  return llvm::map_to_vector(
      originals, [&](Value value) { return toStored(lookupBatched(value)); });
}

static SmallVector<int64_t> append(ArrayRef<int64_t> values, int64_t last) {
  SmallVector<int64_t> all(values);
  all.push_back(last);
  return all;
}

/// `[..., m, k, rows] x [..., k, n, rows]`, as the sum of products that it is.
Value Batcher::multiplyAlongLastDim(Value lhs, Value rhs) {
  int64_t rank = rankOf(lhs) + 1, m = rank - 4, k = rank - 3, n = rank - 2;
  MixedShape shape = builder.shape(lhs);
  shape.insert(shape.begin() + n, builder.extent(rhs, k));
  Value left = builder.broadcast(lhs, shape, otherDims(rank, n));
  Value right = builder.broadcast(rhs, shape, otherDims(rank, m));
  return builder.sum(builder.mul(left, right), k);
}

/// A last dimension moves no other, so most attributes stay as they are.
Value Batcher::batchAlongLastDim(Operation *op) {
  TensorBuilder &b = builder;
  auto stored = [&](Value value) { return lookupStored(value).front(); };
  auto getShape = [&] {
    return append(shapeOf(op->getResult(0)), withBatch({}).front());
  };
  auto getType = [&] { return shapedType(op->getResult(0)).clone(getShape()); };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<CloneOp, StopGradientOp, ReshapeOp, ConcatenateOp, FlipOp,
            ReduceOp>([&](Operation *) {
        return clone(b, op, getType(), lookupStored(op->getOperands()))
            ->getResult(0);
      })
      .Case([&](BroadcastOp op) {
        return BroadcastOp::create(b, getType(), stored(op.getInput()),
                                   append(op.getDims(), rankOf(op)),
                                   lookup(op.getExtents()));
      })
      .Case([&](TransposeOp op) {
        return b.transpose(stored(op.getInput()),
                           append(op.getDims(), rankOf(op)));
      })
      .Case([&](SliceOp op) {
        return b.slice(stored(op.getInput()), append(op.getOffsets(), 0),
                       getShape(), append(op.getSteps(), 1));
      })
      .Case([&](PadOp op) {
        return b.pad(stored(op.getInput()), lookup(op.getValue()),
                     append(op.getLow(), 0), append(op.getHigh(), 0),
                     append(op.getInterior(), 0));
      })
      .Case([&](DynamicSliceOp op) {
        return DynamicSliceOp::create(
            b, getType(), stored(op.getInput()), lookup(op.getStarts()),
            op.getDims(), lookup(op.getExtents()), op.getInBounds());
      })
      .Case([&](DynamicUpdateSliceOp op) -> Value {
        if (isAnyBatched(op.getStarts()))
          return nullptr;
        Values tensors = lookupStored({op.getInput(), op.getUpdate()});
        return b.dynamicUpdateSlice(tensors[0], lookup(op.getStarts()),
                                    tensors[1], op.getDims(), op.getInBounds());
      })
      .Case([&](MatmulOp) {
        Values factors = lookupStored(op->getOperands());
        return multiplyAlongLastDim(factors[0], factors[1]);
      })
      .Default(Value());
}

void Batcher::mapRows(Operation *op) {
  SetVector<Value> varying;
  IRMapping row;
  for (Value input : getOperandsAndCaptures(op)) {
    if (isBatched(input))
      varying.insert(input);
    else
      row.map(input, lookup(input));
  }
  ScanOp scan = builder.scan(
      {}, lookup(varying.getArrayRef()), extent, /*reverse=*/false,
      [&](ValueRange, ValueRange slices) {
        for (auto [input, slice] : llvm::zip(varying, slices))
          row.map(input, fromTensor(builder, slice, input.getType()));
        return llvm::map_to_vector(
            builder.clone(*op, row)->getResults(),
            [&](Value result) { return builder.toTensor(result); });
      });
  for (auto [result, rows] : llvm::zip(op->getResults(), scan.getResults()))
    bind(result, rows, /*isBatched=*/true);
}

Value Batcher::batchElementwise(Operation *op) {
  Values operands = lookupStored(op->getOperands());
  // A select's condition may have been one scalar for a whole tensor.
  if (int64_t rank = rankOf(operands.back()); rank != rankOf(operands.front()))
    operands.front() =
        builder.broadcast(operands.front(), builder.shape(operands.back()),
                          storesBatchLast ? rank - 1 : 0);

  Type element = elementTypeOf(op->getResult(0));
  Type type = shapedType(operands.back())
                  .clone(element.isIndex() ? builder.getI64Type() : element);
  if (!isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return clone(builder, op, type, operands)->getResult(0);

  Value input = operands.front();
  if (input.getType() == type)
    return input;
  if (!element.isIndex())
    return arith::TruncIOp::create(builder, type, input);
  if (isa<arith::IndexCastOp>(op))
    return arith::ExtSIOp::create(builder, type, input);
  return arith::ExtUIOp::create(builder, type, input);
}

} // namespace mlir::hop
