//===- Points.cpp - Scalar code at all points of a loop nest --------------===//

#include "lib/import/upstream/Points.h"
#include "dialects/hop/Elementwise.h"
#include "lib/import/Support.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

namespace mlir::hop {

std::optional<Strides> Strides::match(AffineExpr expression) {
  // Times any extent, such a number is far from overflow.
  constexpr int64_t kLargest = 1 << 16;
  auto getNumber = [&](AffineExpr part) -> std::optional<int64_t> {
    auto constant = dyn_cast<AffineConstantExpr>(part);
    if (!constant || constant.getValue() < -kLargest ||
        constant.getValue() > kLargest)
      return std::nullopt;
    return constant.getValue();
  };
  Strides strides;
  for (SmallVector<AffineExpr> parts{expression}; !parts.empty();) {
    AffineExpr part = parts.pop_back_val();
    auto binary = dyn_cast<AffineBinaryOpExpr>(part);
    std::optional<int64_t> factor = 1;
    if (part.getKind() == AffineExprKind::Add) {
      parts.append({binary.getRHS(), binary.getLHS()});
      continue;
    }
    if (part.getKind() == AffineExprKind::Mul) {
      factor = getNumber(binary.getRHS());
      part = binary.getLHS();
    }
    if (auto dim = dyn_cast<AffineDimExpr>(part);
        dim && factor.value_or(0) != 0)
      strides.terms.emplace_back(dim.getPosition(), *factor);
    else if (factor == 1 && getNumber(part))
      strides.offset += *getNumber(part);
    else
      return std::nullopt;
  }
  return strides;
}

int64_t Points::getSize(int64_t loop) const {
  auto size = dyn_cast<Attribute>(extents[loop]);
  return size ? cast<IntegerAttr>(size).getInt() : ShapedType::kDynamic;
}

Field Points::getIndex(int64_t loop) {
  if (positions[loop])
    return {positions[loop]};
  return {b.iota(extents[loop], b.getI64Type()), {loop}};
}

Value Points::arrange(const Field &field, ArrayRef<int64_t> order) {
  MixedShape own = b.shape(field.tensor), shape;
  SmallVector<int64_t> permutation, dims;
  auto keep = [&](int64_t dim) {
    permutation.push_back(dim);
    dims.push_back(std::ssize(shape));
    shape.push_back(own[dim]);
  };
  for (int64_t loop : order) {
    if (field.has(loop))
      keep(llvm::find(field.loops, loop) - field.loops.begin());
    else
      shape.push_back(extents[loop]);
  }
  for (int64_t dim :
       llvm::seq<int64_t>(std::ssize(field.loops), std::ssize(own)))
    keep(dim);
  return b.broadcast(b.transpose(field.tensor, permutation), shape, dims);
}

static Loops joinLoops(ArrayRef<Field> fields) {
  Loops loops;
  for (const Field &field : fields)
    llvm::append_range(loops, field.loops);
  llvm::sort(loops);
  loops.erase(llvm::unique(loops), loops.end());
  return loops;
}

Field Points::apply(ArrayRef<Field> operands,
                    function_ref<Value(Values)> compute) {
  Loops loops = joinLoops(operands);
  return {compute(llvm::map_to_vector(
              operands,
              [&](const Field &operand) { return arrange(operand, loops); })),
          loops};
}

//===----------------------------------------------------------------------===//
// Reading a tensor
//===----------------------------------------------------------------------===//
// A read takes the dimensions in turn. Its `table` has loops for those that it
// has taken, and the others follow.

Field Points::locate(const Subscript &subscript) {
  if (!subscript.expression)
    return subscript.field;
  Field zero{b.scalar(b.getI64Type(), 0)};
  SmallVector<Field> indices;
  for (int64_t loop : llvm::seq(std::ssize(extents)))
    indices.push_back(
        subscript.expression.isFunctionOfDim(loop) ? getIndex(loop) : zero);
  indices.push_back(zero);
  return apply(indices, [&](const Values &all) {
    return evaluateAffine(b, subscript.expression, all, extents.size(),
                          all.back());
  });
}

/// Takes the next dimension as a slice or, for the window of a pooling, as one
/// slice for each tap. Gives false if that cannot be done.
bool Points::takeSlices(Field &table, const Strides &strides) {
  constexpr int64_t kMostTaps = 32;
  int64_t dim = std::ssize(table.loops), extent = shapeOf(table.tensor)[dim];
  auto terms = strides.terms;
  if (terms.empty() || terms.size() > 2 || ShapedType::isDynamic(extent) ||
      (terms.size() == 2 && terms[0].first == terms[1].first))
    return false;
  int64_t lowest = strides.offset, highest = strides.offset;
  for (auto [loop, factor] : terms) {
    if (positions[loop] || table.has(loop) || getSize(loop) < 1)
      return false;
    (factor < 0 ? lowest : highest) += factor * (getSize(loop) - 1);
  }
  if (getSize(terms.front().first) < getSize(terms.back().first))
    std::swap(terms.front(), terms.back());
  bool hasTaps = terms.size() == 2;
  int64_t taps = hasTaps ? getSize(terms[1].first) : 1;
  if (lowest < 0 || highest >= extent || taps > kMostTaps)
    return false;

  auto [loop, step] = terms.front();
  SmallVector<int64_t> sizes(shapeOf(table.tensor));
  SmallVector<int64_t> offsets(sizes.size(), 0), steps(sizes.size(), 1);
  sizes[dim] = getSize(loop);
  steps[dim] = std::abs(step);
  Values slices;
  for (int64_t tap : llvm::seq(taps)) {
    offsets[dim] = strides.offset + tap * terms.back().second +
                   std::min<int64_t>(step * (sizes[dim] - 1), 0);
    Value slice = b.slice(table.tensor, offsets, sizes, steps);
    slices.push_back(step < 0 ? b.flip(slice, {dim}) : slice);
    if (hasTaps)
      slices.back() = b.insertUnitDim(slices.back(), 0);
  }
  table.tensor = b.concatenate(slices, 0);
  table.loops.push_back(loop);
  if (hasTaps)
    table.loops.insert(table.loops.begin(), terms[1].first);
  return true;
}

void Points::gather(Field &table, const Field &rows) {
  int64_t dim = std::ssize(table.loops);
  if (rows.loops.empty()) {
    table.tensor = b.dropUnitDim(
        b.dynamicSlice(table.tensor, rows.tensor, {dim}, {b.getIndexAttr(1)}),
        dim);
    return;
  }
  for (int64_t loop : rows.loops) {
    if (!table.has(loop))
      table.loops.push_back(loop);
  }
  table.tensor = b.gather(table.tensor, arrange(rows, table.loops), dim);
}

static Value clampIndices(TensorBuilder &b, Value indices, int64_t extent) {
  Value last = b.fullLike(indices, double(extent - 1));
  return b.combine(ReduceKind::Max, b.combine(ReduceKind::Min, indices, last),
                   b.zerosLike(indices));
}

Field Points::read(Value tensor, ArrayRef<Subscript> subscripts) {
  Field table{asTensor(b, tensor)};
  for (size_t i = 0; i < subscripts.size(); ++i) {
    AffineExpr expression = subscripts[i].expression;
    int64_t dim = std::ssize(table.loops);
    if (auto index = dyn_cast_if_present<AffineDimExpr>(expression)) {
      int64_t loop = index.getPosition();
      if (!positions[loop] && !table.has(loop)) {
        table.tensor = adaptExtent(b, table.tensor, dim, getSize(loop));
        table.loops.push_back(loop);
        continue;
      }
    }
    if (auto strides = expression ? Strides::match(expression) : std::nullopt;
        strides && takeSlices(table, *strides))
      continue;

    // Where the next position needs no other loop, one gather takes both, and
    // so copies no row for the sake of one element.
    Field rows = locate(subscripts[i]);
    while (!rows.loops.empty() && i + 1 < subscripts.size()) {
      SmallVector<int64_t> shape(shapeOf(table.tensor));
      Field columns = locate(subscripts[i + 1]);
      if (!ShapedType::isStaticShape({shape[dim], shape[dim + 1]}) ||
          joinLoops({table, rows, columns}) != joinLoops({table, rows}))
        break;
      rows = apply({rows, columns}, [&](const Values &both) {
        Value width = b.fullLike(both[0], double(shape[dim + 1]));
        return b.add(b.mul(clampIndices(b, both[0], shape[dim]), width),
                     clampIndices(b, both[1], shape[dim + 1]));
      });
      shape[dim] *= shape[dim + 1];
      shape.erase(shape.begin() + dim + 1);
      table.tensor = b.reshape(table.tensor, shape);
      ++i;
    }
    gather(table, rows);
  }
  return table;
}

Field Points::read(Value tensor, AffineMap map) {
  return read(tensor,
              llvm::map_to_vector(map.getResults(), [](AffineExpr each) {
                return Subscript{each};
              }));
}

//===----------------------------------------------------------------------===//
// Scalar code
//===----------------------------------------------------------------------===//

std::string Points::findProblem(Block &body) {
  auto isPlainScalar = [](Type type) {
    return !isa<ShapedType>(type) && findTypeProblem(type).empty();
  };
  SetVector<StringRef> names;
  body.walk([&](Operation *op) {
    TypeRange operands = op->getOperandTypes();
    bool isSupported =
        isSupportedElementwise(op) ||
        isa<scf::IfOp, arith::ConstantOp, tensor::DimOp, tensor::ExtractOp>(
            op) ||
        isNamed(op, "linalg.index") || op->hasTrait<OpTrait::IsTerminator>();
    if (isa<tensor::DimOp, tensor::ExtractOp>(op)) {
      isSupported &= findTypeProblem(operands.front()).empty();
      operands = operands.drop_front();
    }
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      isSupported &= dim.getConstantIndex().has_value();
    if (!isSupported || !llvm::all_of(operands, isPlainScalar) ||
        !llvm::all_of(op->getResultTypes(), isPlainScalar))
      names.insert(op->getName().getStringRef());
  });
  if (names.empty())
    return "";
  return "has a body whose '" + llvm::join(names, "', '") +
         "' is not supported there, or not on those types";
}

Field Points::lookup(Value scalar) {
  auto found = fields.find(scalar);
  return found == fields.end() ? Field{asTensor(b, scalar)} : found->second;
}

void Points::evaluate(Operation *op) {
  b.setLoc(op->getLoc());
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    if (op->getNumResults() == 0)
      return;
    // Every op is total, so both branches may run.
    SmallVector<Field> first = evaluate(*branch.thenBlock());
    SmallVector<Field> second = evaluate(*branch.elseBlock());
    for (auto [result, onTrue, onFalse] :
         llvm::zip(op->getResults(), first, second))
      bind(result, apply({lookup(branch.getCondition()), onTrue, onFalse},
                         [&](const Values &in) {
                           return b.select(in[0], in[1], in[2]);
                         }));
    return;
  }
  Value result = op->getResult(0);
  if (isNamed(op, "linalg.index"))
    return bind(result,
                getIndex(op->getAttrOfType<IntegerAttr>("dim").getInt()));
  if (isa<arith::ConstantOp>(op))
    return bind(result, {asTensor(b, b.clone(*op)->getResult(0))});
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return bind(result,
                {asTensor(b, tensor::DimOp::create(b, dim.getSource(),
                                                   *dim.getConstantIndex()))});
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    SmallVector<Subscript> subscripts;
    for (auto [index, extent] :
         llvm::zip(extract.getIndices(), shapeOf(extract.getTensor()))) {
      Field field = lookup(index);
      subscripts.push_back({.field = field});
      if (field.tensor.getDefiningOp<IotaOp>() &&
          ShapedType::isStatic(extent) && getSize(field.loops[0]) == extent)
        subscripts.back().expression = b.getAffineDimExpr(field.loops[0]);
    }
    return bind(result, read(extract.getTensor(), subscripts));
  }

  Type type = result.getType().isIndex() ? b.getI64Type() : result.getType();
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return lookup(operand); });
  bind(result, apply(operands, [&](const Values &in) -> Value {
         if (isa<arith::IndexCastOp>(op))
           return castIntegers(b, in[0], type);
         return mlir::clone(b, op, withElements(in[0], type), in)->getResult(0);
       }));
}

SmallVector<Field> Points::evaluate(Block &body) {
  Location loc = b.getLoc();
  for (Operation &op : body.without_terminator())
    evaluate(&op);
  b.setLoc(loc);
  return llvm::map_to_vector(body.back().getOperands(),
                             [&](Value yielded) { return lookup(yielded); });
}

} // namespace mlir::hop
