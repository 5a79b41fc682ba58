//===- Offsets.cpp - Windows that move, but keep their length -------------===//

#include "lib/import/onnx/ops/Offsets.h"
#include "api/Types.h"
#include "api/tracer/Trace.h"
#include "dialects/hop/HopOps.h"
#include "lib/import/onnx/ShapeArithmetic.h"

namespace hop::onnx::ops {

namespace arith = mlir::arith;
namespace ir = mlir::hop;

/// An offset is taken to fit in an i32.
static bool mayHoldOffsets(const Type &type) {
  return (type.dtype == DType::I32 || type.dtype == DType::I64) &&
         mayHoldShape(type);
}

/// The element of an operand that `op` copies to `position`, if it only copies.
static std::optional<std::pair<mlir::Value, int64_t>>
findOrigin(mlir::Operation *op, int64_t position) {
  if (mlir::isa<ir::ReshapeOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return std::pair{op->getOperand(0), position};
  if (mlir::isa<ir::BroadcastOp>(op) && ir::rankOf(op->getOperand(0)) == 0)
    return std::pair{op->getOperand(0), 0};
  if (ir::rankOf(op->getResult(0)) != 1)
    return std::nullopt;
  if (auto slice = mlir::dyn_cast<ir::SliceOp>(op))
    return std::pair{slice.getInput(),
                     slice.getOffsets()[0] + position * slice.getSteps()[0]};
  if (mlir::isa<ir::ConcatenateOp>(op)) {
    for (mlir::Value piece : op->getOperands()) {
      if (position < ir::shapeOf(piece)[0])
        return std::pair{piece, position};
      position -= ir::shapeOf(piece)[0];
    }
  }
  return std::nullopt;
}

Offset Offset::follow(const Tensor &integers, int64_t position, int &budget) {
  if (std::optional<Tensors> scalars = knownScalars(integers))
    return Offset(Size((*scalars)[position]));
  Offset whole(0);
  whole.terms.push_back({integers, position, 1});
  mlir::Operation *op = tracer::valueOf(integers).getDefiningOp();
  if (!op || --budget < 0)
    return whole;

  if (auto origin = findOrigin(op, position)) {
    Tensor source = tracer::wrap(origin->first);
    return mayHoldOffsets(source.type())
               ? follow(source, origin->second, budget)
               : whole;
  }
  if (!mlir::isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return whole;
  Offset lhs = follow(tracer::wrap(op->getOperand(0)), position, budget);
  Offset rhs = follow(tracer::wrap(op->getOperand(1)), position, budget);
  if (!mlir::isa<arith::MulIOp>(op))
    return lhs.plus(rhs, mlir::isa<arith::AddIOp>(op) ? 1 : -1);
  if (lhs.terms.empty())
    std::swap(lhs, rhs);
  std::optional<int64_t> factor = rhs.known.constant();
  return rhs.terms.empty() && factor ? Offset(0).plus(lhs, *factor) : whole;
}

Offset Offset::of(const Tensor &integers, int64_t position) {
  tracer::OpScope op("offset", integers);
  // The most ops that it looks through.
  int budget = 64;
  return follow(integers, position, budget);
}

std::vector<Offset> Offset::ofInput(const Node &node, size_t position) {
  std::vector<Offset> offsets;
  if (!node.hasInput(position) || !mayHoldOffsets(node.input(position).type()))
    return offsets;
  Tensor integers = node.input(position);
  for (int64_t i : llvm::seq(countElements(integers.shape()).value_or(0)))
    offsets.push_back(of(integers, i));
  return offsets;
}

static bool isSame(const Tensor &lhs, const Tensor &rhs) {
  return tracer::valueOf(lhs) == tracer::valueOf(rhs);
}

Offset Offset::plus(const Offset &other, int64_t factor) const {
  Offset total = *this;
  total.known = known + other.known * factor;
  for (const Term &added : other.terms) {
    auto alike = llvm::find_if(total.terms, [&](const Term &term) {
      return isSame(term.integers, added.integers) &&
             term.position == added.position;
    });
    if (alike == total.terms.end())
      alike = total.terms.insert(alike, {added.integers, added.position, 0});
    alike->factor =
        (Size(added.factor) * factor + alike->factor).constant().value_or(0);
  }
  llvm::erase_if(total.terms,
                 [](const Term &term) { return term.factor == 0; });
  return total;
}

std::optional<Size> Offset::size() const {
  return terms.empty() ? std::optional(known) : std::nullopt;
}

std::optional<std::pair<Size, Size>> Offset::findRange(const Node &node) const {
  tracer::OpScope op("offset", Location());
  std::vector<Counter> counters = node.counters();
  Size least = known, largest = known;
  for (const Term &term : terms) {
    auto loop = llvm::find_if(counters, [&](const auto &counter) {
      return isSame(counter.first, term.integers);
    });
    if (loop == counters.end())
      return std::nullopt;
    Size &end = term.factor < 0 ? least : largest;
    end = end + (Size(loop->second) - 1) * term.factor;
  }
  return std::pair{least, largest};
}

} // namespace hop::onnx::ops
