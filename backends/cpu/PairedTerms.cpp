//===- PairedTerms.cpp - Two products of bf16 at once ---------------------===//

#include "backends/cpu/PairedTerms.h"
#include "backends/common/math/Expansions.h"

namespace mlir::hop {

constexpr int64_t kHalfBits = 16;

SmallVector<Value> takePairs(LoopNest &nest) {
  if (!nest.isMatrixProduct ||
      !nest.operands[nest.init(0)].elementType.isF32() ||
      !nest.operands[0].elementType.isBF16() ||
      !nest.operands[1].elementType.isBF16())
    return {};
  auto isReduced = [](const LoopNest::Dim &dim) { return dim.isReduced; };
  if (llvm::count_if(nest.dims, isReduced) < 2)
    return {};
  size_t dim =
      nest.dims.rend() - 1 - llvm::find_if(llvm::reverse(nest.dims), isReduced);
  if (nest.dims[dim].getStaticExtent() != 2 ||
      nest.operands[1].getStaticStride(dim) != 1)
    return {};
  SmallVector<Value> strides{nest.operands[0].strides[dim],
                             nest.operands[1].strides[dim]};
  nest.dims.erase(nest.dims.begin() + dim);
  for (LoopNest::Operand &operand : nest.operands)
    operand.strides.erase(operand.strides.begin() + dim);
  return strides;
}

static Value splatInteger(CodeBuilder &b, Type type, int32_t value) {
  return createSplat(b, type, b.getI32IntegerAttr(value));
}

Value loadPairs(CodeBuilder &b, Value pointer, Value laneStride,
                Value pairStride, Lanes lanes, bool isReadOnly) {
  std::optional<int64_t> step = getConstantIntValue(laneStride);
  if (isOneInteger(pairStride) && step && *step % 2 == 0)
    return loadLanes(b, b.getI32Type(), pointer, b.i64(*step / 2), lanes,
                     isReadOnly);
  Type half = b.getI16Type(), type = withLanes(b.getI32Type(), lanes.width);
  auto loadHalves = [&](Value address) -> Value {
    return arith::ExtUIOp::create(
        b, type, loadLanes(b, half, address, laneStride, lanes, isReadOnly));
  };
  Value low = loadHalves(pointer);
  Value high = loadHalves(b.advance(pointer, half, pairStride));
  high = arith::ShLIOp::create(b, high, splatInteger(b, type, kHalfBits));
  return arith::OrIOp::create(b, low, high);
}

Value addPairProducts(CodeBuilder &b, Value sums, Value lhs, Value rhs) {
  Type type = sums.getType();
  auto vector = dyn_cast<VectorType>(type);
  int64_t lanes = vector ? vector.getNumElements() : 1;
  if (llvm::is_contained({4, 8, 16}, lanes)) {
    auto halves = VectorType::get(2 * lanes, b.getBF16Type());
    Value left = LLVM::BitcastOp::create(b, halves, lhs);
    Value right = LLVM::BitcastOp::create(b, halves, rhs);
    StringAttr name = b.getStringAttr("llvm.x86.avx512bf16.dpbf16ps." +
                                      Twine(2 * kHalfBits * lanes));
    return LLVM::CallIntrinsicOp::create(b, type, name, {sums, left, right})
        .getResult(0);
  }
  // The instruction has no other width. It takes the second pair first.
  for (int32_t shift : {int64_t(0), kHalfBits}) {
    auto widen = [&](Value pairs) -> Value {
      Type bits = pairs.getType();
      pairs = arith::ShLIOp::create(b, pairs, splatInteger(b, bits, shift));
      pairs = arith::AndIOp::create(b, pairs,
                                    splatInteger(b, bits, ~0U << kHalfBits));
      return arith::BitcastOp::create(b, type, pairs);
    };
    Value left = widen(lhs), right = widen(rhs);
    sums = LLVM::FMulAddOp::create(b, left, right, sums);
  }
  return sums;
}

} // namespace mlir::hop
