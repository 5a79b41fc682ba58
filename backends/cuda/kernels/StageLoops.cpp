//===- StageLoops.cpp - A stage, shared between threads -------------------===//
//
//   for (output = <my group>; output < outputs; output += <groups>) {
//     sum = 0
//     for (term = <my lane>; term < terms; term += lanes)
//       sum += body(output, term)
//     sum = <the lanes' sums, by shuffles>
//     if (<my lane> == 0) result[output] = init[output] + sum
//   }
//
// Neighbouring threads take neighbouring points, so dense operands coalesce.
//
//===----------------------------------------------------------------------===//

#include "backends/cuda/kernels/StageLoops.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::hop::cuda {
namespace {

using Compare = arith::CmpIPredicate;
using Values = CodeBuilder::Values;

SmallVector<size_t> getDims(const LoopNest &nest, bool reduced) {
  return llvm::filter_to_vector(llvm::seq(nest.dims.size()), [&](size_t dim) {
    return nest.dims[dim].isReduced == reduced;
  });
}

Value countPoints(CodeBuilder &b, const LoopNest &nest, ArrayRef<size_t> dims) {
  Value count = b.i64(1);
  for (size_t dim : dims)
    count = b.mul(count, nest.dims[dim].extent);
  return count;
}

class StageLoops {
public:
  StageLoops(CodeBuilder &b, KernelBuilder &kernel, const LoopNest &nest,
             const StageShare &share)
      : b(b), kernel(kernel), nest(nest), share(share), lanes(share.lanes),
        keptDims(getDims(nest, /*reduced=*/false)),
        reducedDims(getDims(nest, /*reduced=*/true)),
        outputs(countOutputs(b, nest)), coordinates(nest.dims.size()) {}

  void emit() {
    auto [thread, threads] = share.workers;
    if (lanes == 1)
      return forOutputs(thread, threads,
                        [&](Value output) { emitWholeOutput(output); });

    // All threads that shuffle or meet together must make the same trips, even
    // if their group has no output left.
    int64_t team = std::max(lanes, kWarpSize);
    Value first = b.mul(divide(thread, team), b.i64(team / lanes));
    Value group = divide(remainder(kernel.getThread(), team), lanes);
    forOutputs(first, divide(threads, lanes), [&](Value teamsOutput) {
      emitSharedOutput(b.add(teamsOutput, group));
    });
  }

private:
  /// `first` is below `step`.
  void forOutputs(Value first, Value step, function_ref<void(Value)> body) {
    std::optional<int64_t> count = getConstantIntValue(outputs);
    if (count && count <= getConstantIntValue(step))
      return b.ifThen(b.compare(Compare::ult, first, outputs),
                      [&] { body(first); });
    b.forRange(first, outputs, step, {}, [&](Value output, ValueRange) {
      body(output);
      return Values();
    });
  }

  void emitWholeOutput(Value output) {
    setCoordinates(keptDims, output);
    Values inits;
    for (size_t reduction : llvm::seq(nest.getNumReductions()))
      inits.push_back(getInit(reduction));
    for (auto [reduction, sum] : llvm::enumerate(emitTerms(reducedDims, inits)))
      store(sum, nest.reducedOutput(reduction));
  }

  Values emitTerms(ArrayRef<size_t> dims, ValueRange sums) {
    if (dims.empty())
      return emitPoint(sums);
    return b.forRange(b.i64(0), nest.dims[dims.front()].extent, b.i64(1), sums,
                      [&](Value coordinate, ValueRange sumsSoFar) {
                        coordinates[dims.front()] = coordinate;
                        return emitTerms(dims.drop_front(), sumsSoFar);
                      });
  }

  void emitSharedOutput(Value output) {
    setCoordinates(keptDims, output);
    Value lane = remainder(kernel.getThread(), lanes);
    Value exists = b.compare(Compare::ult, output, outputs);
    Value terms = arith::SelectOp::create(
        b, exists, countPoints(b, nest, reducedDims), b.i64(0));
    Values sums;
    for (size_t reduction : llvm::seq(nest.getNumReductions()))
      sums.push_back(nest.getIdentity(b, reduction, /*lanes=*/1));
    sums = b.forRange(lane, terms, b.i64(lanes), sums,
                      [&](Value term, ValueRange sumsSoFar) {
                        setCoordinates(reducedDims, term);
                        return emitPoint(sumsSoFar);
                      });
    for (auto [kind, sum] : llvm::zip(nest.kinds, sums))
      sum = combineLanes(kind, sum);

    Value isFirst = b.compare(Compare::eq, lane, b.i64(0));
    b.ifThen(arith::AndIOp::create(b, exists, isFirst), [&] {
      for (auto [reduction, kind, sum] : llvm::enumerate(nest.kinds, sums))
        store(b.combine(kind, getInit(reduction), sum),
              nest.reducedOutput(reduction));
    });
  }

  /// Lanes in different warps meet through shared memory.
  Value combineLanes(ReduceKind kind, Value sum) {
    sum = kernel.reduceLanes(kind, sum, std::min(lanes, kWarpSize));
    int64_t warps = lanes / kWarpSize;
    if (warps <= 1)
      return sum;
    if (!warpSums)
      warpSums = kernel.allocateShared(warps * sizeof(int64_t));
    auto slot = [&](Value warp) {
      return b.advance(warpSums, b.getI64Type(), warp);
    };
    Value thread = kernel.getThread();
    b.ifThen(b.compare(Compare::eq, remainder(thread, kWarpSize), b.i64(0)),
             [&] { b.store(sum, slot(divide(thread, kWarpSize))); });
    kernel.barrier();
    sum = b.load(sum.getType(), slot(remainder(thread, warps)));
    kernel.barrier();
    return kernel.reduceLanes(kind, sum, warps);
  }

  Value getInit(size_t reduction) {
    return share.readsInits ? load(nest.init(reduction))
                            : nest.getIdentity(b, reduction, /*lanes=*/1);
  }

  Values emitPoint(ValueRange sums) {
    Values inputs;
    for (auto [kind, sum, term] : llvm::zip(nest.kinds, sums, share.terms))
      inputs.push_back(
          b.combine(kind, sum, b.load(term.elementType, getAddress(term))));
    if (!share.terms.empty())
      return inputs;

    for (size_t input : llvm::seq(nest.getNumInputs()))
      inputs.push_back(load(input));
    Values results =
        nest.evaluate(b, /*lanes=*/1, inputs, sums, [&](size_t dim) {
          return b.add(nest.dims[dim].origin, coordinates[dim]);
        });
    size_t elementwise = nest.getNumElementwiseOutputs();
    for (size_t output : llvm::seq(elementwise))
      store(results[output], nest.output(output));
    return Values(ArrayRef(results).drop_front(elementwise));
  }

  /// Splits a row-major position within `dims` into their coordinates.
  void setCoordinates(ArrayRef<size_t> dims, Value position) {
    // A GPU divides 32-bit integers several times faster.
    std::optional<int64_t> count =
        getConstantIntValue(countPoints(b, nest, dims));
    bool isNarrow = dims.size() > 1 && count && *count <= INT32_MAX;
    auto narrow = [&](Value x) {
      return isNarrow ? b.createOrFold<arith::TruncIOp>(b.getI32Type(), x) : x;
    };
    position = narrow(position);
    for (size_t dim : llvm::reverse(dims)) {
      Value coordinate = position;
      if (dim != dims.front()) {
        Value extent = narrow(nest.dims[dim].extent);
        position = arith::DivUIOp::create(b, position, extent);
        coordinate = b.sub(coordinate, b.mul(position, extent));
      }
      coordinates[dim] =
          isNarrow ? arith::ExtUIOp::create(b, b.getI64Type(), coordinate)
                   : coordinate;
    }
  }

  Value getAddress(const LoopNest::Operand &operand) {
    Value offset = b.i64(0);
    for (auto [coordinate, stride] : llvm::zip(coordinates, operand.strides))
      if (!isZeroInteger(stride))
        offset = b.add(offset, b.mul(coordinate, stride));
    return b.advance(operand.pointer, operand.elementType, offset);
  }
  Value load(size_t number) {
    const LoopNest::Operand &operand = nest.operands[number];
    return b.load(operand.elementType, getAddress(operand), operand.isReadOnly);
  }
  void store(Value value, size_t number) {
    b.store(value, getAddress(nest.operands[number]));
  }

  Value divide(Value x, int64_t by) {
    return b.createOrFold<arith::DivUIOp>(x, b.i64(by));
  }
  Value remainder(Value x, int64_t by) {
    return b.createOrFold<arith::RemUIOp>(x, b.i64(by));
  }

  CodeBuilder &b;
  KernelBuilder &kernel;
  const LoopNest &nest;
  const StageShare &share;
  int64_t lanes;
  SmallVector<size_t> keptDims, reducedDims;
  Value outputs;
  /// The point that code is being emitted for.
  Values coordinates;
  Value warpSums;
};

} // namespace

Value countOutputs(CodeBuilder &b, const LoopNest &nest) {
  return countPoints(b, nest, getDims(nest, /*reduced=*/false));
}

void emitStageLoops(CodeBuilder &b, KernelBuilder &kernel, const LoopNest &nest,
                    const StageShare &share) {
  StageLoops(b, kernel, nest, share).emit();
}

Workers getGridWorkers(CodeBuilder &b, KernelBuilder &kernel) {
  Value threads = b.i64(kernel.getBlockThreads());
  return {b.add(b.mul(kernel.getBlock(), threads), kernel.getThread()),
          b.mul(kernel.getNumBlocks(), threads)};
}

} // namespace mlir::hop::cuda
