//===- LoopNest.cpp - A stage as loops over strided pointers --------------===//

#include "backends/common/codegen/LoopNest.h"
#include "dialects/hop/Marks.h"
#include "lib/analysis/Cost.h"
#include "lib/schedule/fusion/Stages.h"

namespace mlir::hop {

LoopNest::LoopNest(CodeBuilder &b, StageOp stage, ValueRange extents,
                   ArrayRef<Buffer> buffers)
    : body(stage), isContraction(hop::isContraction(stage)),
      isMatrixProduct(hop::isMatrixProduct(stage)),
      bodyCost(getPointCost(stage)), numInputs(stage.getInputs().size()),
      numInits(stage.getInits().size()),
      numElementwiseOutputs(stage.getNumElementwiseOutputs()) {
  Value zero = b.i64(0);
  for (auto [dim, extent] : llvm::enumerate(stage.getShape())) {
    Value size = ShapedType::isStatic(extent) ? b.i64(extent) : extents.front();
    if (ShapedType::isDynamic(extent))
      extents = extents.drop_front();
    dims.push_back({size, estimateExtent(stage, extent), stage.isReduced(dim),
                    std::nullopt, zero});
  }
  for (PositionOp position : stage.getBody()->getOps<PositionOp>())
    dims[position.getDim()].position = position.getDim();

  for (auto [value, buffer] : llvm::zip(stage->getOperands(), buffers)) {
    Type type = elementTypeOf(value);
    Operand operand{b.advance(buffer.base, type, buffer.offset), type,
                    buffer.strides, buffer.isReadOnly};
    if (operand.strides.size() < dims.size()) {
      for (int64_t dim : stage.getReduced())
        operand.strides.insert(operand.strides.begin() + dim, zero);
    }
    operands.push_back(operand);
  }
  placePieces(b, stage);
  mergeDims(b);
}

void LoopNest::placePieces(CodeBuilder &b, StageOp stage) {
  for (auto [dim, extent] : llvm::enumerate(stage.getShape())) {
    SmallVector<int64_t> edges{0, extent};
    for (PieceOp piece : stage.getBody()->getOps<PieceOp>()) {
      int64_t begin = piece.getOrigin()[dim];
      int64_t size = shapeOf(piece.getInput())[dim];
      if (size == extent)
        continue;
      Operand &operand = operands[piece.getInputNumber()];
      operand.bounds.emplace_back(dim, Range{begin, begin + size});
      operand.pointer = b.advance(operand.pointer, operand.elementType,
                                  b.mul(b.i64(-begin), operand.strides[dim]));
      edges.append({begin, begin + size});
      dims[dim].position = dim;
    }
    if (edges.size() > 2) {
      auto [begin, end] = findInterior(edges);
      dims[dim].interior = {begin, end};
    }
  }
}

void LoopNest::mergeDims(CodeBuilder &b) {
  auto erase = [&](size_t dim) {
    dims.erase(dims.begin() + dim);
    for (Operand &operand : operands)
      operand.strides.erase(operand.strides.begin() + dim);
  };
  for (size_t dim : llvm::reverse(llvm::seq(dims.size()))) {
    if (dims[dim].getStaticExtent() == 1 && !dims[dim].position)
      erase(dim);
  }
  for (size_t inner = dims.size(); inner-- > 1;) {
    size_t outer = inner - 1;
    std::optional<int64_t> extent = dims[inner].getStaticExtent();
    auto isContiguous = [&](const Operand &operand) {
      std::optional<int64_t> stride = operand.getStaticStride(inner);
      return stride && operand.getStaticStride(outer) == *stride * *extent;
    };
    if (!extent || dims[outer].isReduced != dims[inner].isReduced ||
        dims[outer].position || dims[inner].position ||
        !llvm::all_of(operands, isContiguous))
      continue;
    dims[inner].extent = b.mul(dims[outer].extent, dims[inner].extent);
    dims[inner].estimate =
        std::min(0x1p60, double(dims[inner].estimate) * dims[outer].estimate);
    erase(outer);
  }
}

void LoopNest::narrow(CodeBuilder &b, size_t dim, Value start, Value size) {
  dims[dim].extent = size;
  dims[dim].origin = b.add(dims[dim].origin, start);
  for (Operand &operand : operands)
    operand.pointer = b.advance(operand.pointer, operand.elementType,
                                b.mul(start, operand.strides[dim]));
}

size_t LoopNest::findPosition(int64_t stageDim) const {
  return llvm::find_if(dims,
                       [&](Dim dim) { return dim.position == stageDim; }) -
         dims.begin();
}

SmallVector<Value> LoopNest::finish(CodeBuilder &b, ValueRange totals,
                                    bool hasInits,
                                    function_ref<Value(size_t)> load) const {
  auto loadInits = [&](size_t begin, size_t end) {
    return llvm::map_to_vector(llvm::seq(init(begin), init(end)), load);
  };
  SmallVector<Value> arguments =
      hasInits ? SmallVector<Value>(totals)
               : body.combine(b, loadInits(0, totals.size()), totals);
  llvm::append_range(arguments, loadInits(totals.size(), numInits));
  return body.finish(b, arguments);
}

bool isMatrixProduct(StageOp stage) {
  auto isReused = [&](Value input) {
    auto strides =
        cast<MemRefType>(input.getType()).getStridesAndOffset().first;
    return llvm::any_of(llvm::seq(strides.size()), [&](size_t dim) {
      return strides[dim] == 0 && stage.getShape()[dim] != 1 &&
             !stage.isReduced(dim);
    });
  };
  return isContraction(stage) && !kWeightedSum.isOn(stage) &&
         llvm::any_of(stage.getInputs(), isReused);
}

} // namespace mlir::hop
