//===- GatherInputs.cpp - Dense copies of strided inputs ------------------===//

#include "backends/cpu/GatherInputs.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::hop {

/// The copy has `lanes` as its innermost dimension.
static void gather(CodeBuilder &b, const LoopNest &nest, size_t lanes,
                   LoopNest::Operand &operand) {
  SmallVector<size_t> order{lanes};
  for (size_t dim : llvm::reverse(llvm::seq(nest.dims.size()))) {
    if (dim != lanes && operand.getStaticStride(dim) != 0)
      order.push_back(dim);
  }
  LoopNest::Operand from = operand;
  operand.isReadOnly = false;
  int64_t elements = 1;
  for (size_t dim : order) {
    operand.strides[dim] = b.i64(elements);
    elements *= nest.dims[dim].estimate;
  }
  Type type = operand.elementType;
  Value to = operand.pointer = b.allocateOnStack(type, elements);

  OpBuilder::InsertionGuard guard(b);
  for (size_t dim : llvm::reverse(order)) {
    auto loop =
        scf::ForOp::create(b, b.i64(0), nest.dims[dim].extent, b.i64(1));
    b.setInsertionPointToStart(loop.getBody());
    Value i = loop.getInductionVar();
    from.pointer = b.advance(from.pointer, type, b.mul(i, from.strides[dim]));
    to = b.advance(to, type, b.mul(i, operand.strides[dim]));
  }
  b.store(b.load(type, from.pointer, from.isReadOnly), to);
}

void gatherInputs(CodeBuilder &b, LoopNest &nest, const Tiling &tiling) {
  for (size_t input : tiling.gathered)
    gather(b, nest, *tiling.vectorDim, nest.operands[input]);
}

} // namespace mlir::hop
