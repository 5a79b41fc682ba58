//===- Tensor.cpp - The ops of the tensor dialect -------------------------===//

#include "lib/import/Support.h"
#include "lib/import/upstream/Points.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::hop {

/// The shape of `result`, with `getDynamic` for each `?`.
static MixedShape completeShape(TensorBuilder &b, Value result,
                                function_ref<Value(int64_t dim)> getDynamic) {
  MixedShape shape = b.shape(shapeOf(result));
  for (int64_t dim : llvm::seq(rankOf(result))) {
    if (shapedType(result).isDynamicDim(dim))
      shape[dim] = getDynamic(dim);
  }
  return shape;
}

static MixedShape completeShape(TensorBuilder &b, Value result,
                                ValueRange extents) {
  return completeShape(b, result, [&](int64_t dim) {
    return extents[shapedType(result).getDynamicDimIndex(dim)];
  });
}

static SmallVector<int64_t> allDims(Value tensor) {
  return otherDims(rankOf(tensor), {});
}

//===----------------------------------------------------------------------===//
// Slices and elements
//===----------------------------------------------------------------------===//

namespace {

/// What a slice spans, in the dimensions where that is not all.
struct Span {
  Values starts;
  SmallVector<int64_t> dims;
  MixedShape sizes;
  /// For all dimensions.
  SmallVector<int64_t> steps;
};

} // namespace

/// Nothing unless each stride is 1, or a positive constant with a static size.
static std::optional<Span>
findSpan(TensorBuilder &b, OffsetSizeAndStrideOpInterface op, Value whole) {
  Span span;
  for (auto [dim, offset, size, stride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    int64_t count = op.getStaticSizes()[dim];
    int64_t step =
        count == 0 || count == 1 ? 1 : getConstantIntValue(stride).value_or(0);
    if (step != 1 && (step < 1 || count < 0 || step > kMaxElements / count))
      return std::nullopt;
    span.steps.push_back(step);
    if (step == 1 && count >= 0 && count == shapeOf(whole)[dim])
      continue;
    span.starts.push_back(b.index(offset));
    span.dims.push_back(int64_t(dim));
    span.sizes.push_back(step == 1 ? size
                                   : b.getIndexAttr((count - 1) * step + 1));
  }
  return span;
}

static Converted extractSlice(TensorBuilder &b, tensor::ExtractSliceOp op) {
  Value slice = op.getSource();
  if (std::optional<Span> span = findSpan(b, op, slice)) {
    if (!span->dims.empty())
      slice = b.dynamicSlice(slice, span->starts, span->dims, span->sizes);
    slice = b.slice(slice, SmallVector<int64_t>(rankOf(slice), 0),
                    op.getStaticSizes(), span->steps);
  } else {
    Points points(b, op.getMixedSizes());
    SmallVector<Subscript> subscripts;
    for (auto [dim, offset, stride] :
         llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
      Field index = points.getIndex(int64_t(dim));
      auto spread = [&](OpFoldResult number) {
        return points.arrange({asTensor(b, b.index(number))}, index.loops);
      };
      index.tensor = b.mul(index.tensor, spread(stride));
      index.tensor = b.add(index.tensor, spread(offset));
      subscripts.push_back({.field = index});
    }
    slice = points.arrange(points.read(slice, subscripts), allDims(slice));
  }
  return b.reshape(slice, shapeOf(op));
}

Converted insertSlice(TensorBuilder &b, OffsetSizeAndStrideOpInterface op,
                      Value part, Value whole) {
  std::optional<Span> span = findSpan(b, op, whole);
  if (!span)
    return Converted::refuse(
        "needs each stride to be 1, or a positive constant with a static size");
  part = b.reshape(part, op.getStaticSizes());
  SmallVector<int64_t> none(rankOf(part), 0), gaps;
  for (int64_t step : span->steps)
    gaps.push_back(step - 1);
  if (gaps != none) {
    auto spread = [&](Value tensor) {
      return b.pad(tensor, b.scalar(elementTypeOf(tensor), 0), none, none,
                   gaps);
    };
    Value isNew = spread(b.full(b.shape(part), b.getI1Type(), 1));
    Value old = b.dynamicSlice(whole, span->starts, span->dims, span->sizes);
    part = b.select(isNew, spread(part), old);
  }
  if (span->dims.empty())
    return part;
  return b.dynamicUpdateSlice(whole, span->starts, part, span->dims);
}

/// `tensor[indices]`. An element of a shape stays a scalar, as an extent must.
static Value readElement(TensorBuilder &b, Value tensor, ValueRange indices) {
  int64_t position =
      indices.size() == 1 ? getConstantIntValue(indices[0]).value_or(-1) : -1;
  if (position >= 0 && position < shapeOf(tensor)[0]) {
    if (auto list = tensor.getDefiningOp<tensor::FromElementsOp>())
      return list.getElements()[position];
    if (DenseIntElementsAttr list; matchPattern(tensor, m_Constant(&list)))
      return arith::ConstantOp::create(b,
                                       list.getValues<IntegerAttr>()[position]);
  }
  if (indices.empty())
    return tensor;
  MixedShape ones(indices.size(), b.getIndexAttr(1));
  return b.reshape(b.dynamicSlice(tensor, indices, allDims(tensor), ones), {});
}

static Value insertElement(TensorBuilder &b, tensor::InsertOp op) {
  Value element = asTensor(b, op.getScalar());
  if (op.getIndices().empty())
    return element;
  element = b.reshape(element, SmallVector<int64_t>(rankOf(op), 1));
  return b.dynamicUpdateSlice(op.getDest(), op.getIndices(), element,
                              allDims(op));
}

static Value joinElements(TensorBuilder &b, tensor::FromElementsOp op) {
  if (op.getElements().empty())
    return b.zerosLike(op);
  if (rankOf(op) == 0)
    return asTensor(b, op.getElements().front());
  Values elements = llvm::map_to_vector(op.getElements(), [&](Value element) {
    return b.reshape(asTensor(b, element), {1});
  });
  return b.reshape(b.concatenate(elements, 0), shapeOf(op));
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// `source` with `shape`, where each group of dimensions in `from` becomes one
/// of `to`. No view splits or merges a `?`, so this gathers.
static Value regroup(TensorBuilder &b, Value source, const MixedShape &shape,
                     ArrayRef<ReassociationIndices> from,
                     ArrayRef<ReassociationIndices> to) {
  Points points(b, shape);
  SmallVector<Subscript> subscripts(rankOf(source));
  for (auto [dims, group] : llvm::zip_equal(from, to)) {
    Loops loops(group.begin(), group.end());
    auto spread = [&](OpFoldResult number) {
      return points.arrange({asTensor(b, b.index(number))}, loops);
    };
    Value position = spread(b.getIndexAttr(0));
    for (int64_t loop : loops) {
      position = b.mul(position, spread(shape[loop]));
      position = b.add(position, points.arrange(points.getIndex(loop), loops));
    }
    for (int64_t dim : llvm::reverse(dims)) {
      Value extent = spread(b.extent(source, dim));
      subscripts[dim].field = {arith::RemSIOp::create(b, position, extent),
                               loops};
      position = arith::DivSIOp::create(b, position, extent);
      if (dims.size() == 1 && loops.size() == 1)
        subscripts[dim].expression = b.getAffineDimExpr(loops.front());
    }
  }
  return points.arrange(points.read(source, subscripts),
                        otherDims(std::ssize(shape), {}));
}

/// `source` as `result`, where `groups` of the dimensions of the one of higher
/// rank are single dimensions of the other.
static Value reassociate(TensorBuilder &b, Value source, Value result,
                         const MixedShape &shape,
                         ArrayRef<ReassociationIndices> groups) {
  bool expands = rankOf(result) > rankOf(source);
  ArrayRef<int64_t> many = shapeOf(expands ? result : source);
  ArrayRef<int64_t> few = shapeOf(expands ? source : result);
  SmallVector<ReassociationIndices> singles;
  bool isView = true;
  for (auto [dim, group] : llvm::enumerate(groups)) {
    singles.push_back({int64_t(dim)});
    auto count = [&](int64_t extent) {
      return llvm::count(many.slice(group.front(), group.size()), extent);
    };
    int64_t numDynamic = count(ShapedType::kDynamic);
    isView &= ShapedType::isStatic(few[dim])
                  ? numDynamic == 0
                  : numDynamic == 1 && count(1) + 1 == std::ssize(group);
  }
  if (isView)
    return b.reshape(source, shapeOf(result));
  return expands ? regroup(b, source, shape, singles, groups)
                 : regroup(b, source, shape, groups, singles);
}

static Value collapseShape(TensorBuilder &b, tensor::CollapseShapeOp op) {
  auto groups = op.getReassociationIndices();
  MixedShape shape = completeShape(b, op, [&](int64_t collapsed) {
    Value product = b.index(1);
    for (int64_t dim : groups[collapsed])
      product = b.mul(b.index(b.extent(op.getSrc(), dim)), product);
    return product;
  });
  return reassociate(b, op.getSrc(), op, shape, groups);
}

static Value expandShape(TensorBuilder &b, tensor::ExpandShapeOp op) {
  MixedShape given = op.getMixedOutputShape();
  MixedShape shape =
      completeShape(b, op, [&](int64_t dim) { return b.index(given[dim]); });
  return reassociate(b, op.getSrc(), op, shape, op.getReassociationIndices());
}

static Value reshape(TensorBuilder &b, tensor::ReshapeOp op) {
  Value source = op.getSource();
  if (shapedType(source).hasStaticShape() && shapedType(op).hasStaticShape())
    return b.reshape(source, shapeOf(op));
  MixedShape shape = completeShape(b, op, [&](int64_t dim) {
    Value extent = readElement(b, op.getShape(), b.index(dim));
    return adapt(b, extent, b.getIndexType());
  });
  return regroup(b, source, shape, {ReassociationIndices(allDims(source))},
                 {ReassociationIndices(allDims(op))});
}

static Value concatenate(TensorBuilder &b, tensor::ConcatOp op) {
  auto dim = int64_t(op.getDim());
  Values pieces, starts{b.index(0)};
  bool isStatic = true;
  // The result may have a `?` where a piece has not.
  SmallVector<int64_t> shape(shapeOf(op));
  for (Value input : op.getInputs()) {
    shape[dim] = shapeOf(input)[dim];
    isStatic &= ShapedType::isStatic(shape[dim]);
    pieces.push_back(adapt(b, input, shapedType(input).clone(shape)));
    starts.push_back(b.add(starts.back(), b.index(b.extent(input, dim))));
  }
  if (isStatic)
    return b.concatenate(pieces, dim);
  MixedShape extents = b.shape(pieces.front());
  extents[dim] = starts.back();
  Value joined = b.empty(extents, elementTypeOf(op));
  for (auto [piece, start] : llvm::zip(pieces, starts))
    joined = b.dynamicUpdateSlice(joined, start, piece, {dim});
  return joined;
}

//===----------------------------------------------------------------------===//
// Ops whose body gives each element
//===----------------------------------------------------------------------===//

static Field generate(Points &points, Block &body) {
  for (BlockArgument index : body.getArguments())
    points.bind(index, points.getIndex(index.getArgNumber()));
  return points.evaluate(body).front();
}

static bool matchesDynamic(ArrayRef<int64_t> numbers, ValueRange values) {
  return std::cmp_equal(llvm::count(numbers, ShapedType::kDynamic),
                        values.size());
}

static Converted pad(TensorBuilder &b, tensor::PadOp op) {
  // Upstream's verifier lets the number that stands for a `?` pass as a count.
  if (!matchesDynamic(op.getStaticLow(), op.getLow()) ||
      !matchesDynamic(op.getStaticHigh(), op.getHigh()))
    return Converted::refuse("cannot pad by " + Twine(ShapedType::kDynamic));
  Value source = op.getSource();
  MixedShape shape;
  Values starts;
  SmallVector<int64_t> dims, lows, highs;
  bool isStatic = true;
  for (auto [dim, low, high] :
       llvm::enumerate(op.getMixedLowPad(), op.getMixedHighPad())) {
    std::optional<int64_t> before = getConstantIntValue(low);
    std::optional<int64_t> after = getConstantIntValue(high);
    for (int64_t count : {before.value_or(0), after.value_or(0)}) {
      if (count < 0 || count > kMaxElements)
        return Converted::refuse("cannot pad by " + Twine(count));
    }
    lows.push_back(before.value_or(0));
    highs.push_back(after.value_or(0));
    shape.push_back(b.extent(source, int64_t(dim)));
    if (before == 0 && after == 0)
      continue;
    isStatic &= before && after && !shapedType(source).isDynamicDim(dim);
    shape.back() =
        b.add(b.index(shape.back()), b.add(b.index(low), b.index(high)));
    if (!shapedType(op).isDynamicDim(dim))
      shape.back() = b.getIndexAttr(shapeOf(op)[dim]);
    dims.push_back(int64_t(dim));
    starts.push_back(b.index(low));
  }
  Points points(b, shape);
  Field padding = generate(points, *op.getBody());
  if (isStatic && padding.loops.empty())
    return b.pad(source, padding.tensor, lows, highs,
                 SmallVector<int64_t>(lows.size(), 0));
  return b.dynamicUpdateSlice(points.arrange(padding, allDims(op)), starts,
                              source, dims);
}

Converted convertTensorOp(TensorBuilder &b, Operation *op) {
  for (Region &region : op->getRegions()) {
    if (std::string problem = Points::findProblem(region.front());
        !problem.empty())
      return Converted::refuse(problem);
  }
  auto with =
      [&]<typename Result, typename OpT>(Result (*rule)(TensorBuilder &, OpT)) {
        return [&b, rule](OpT typed) -> Converted { return rule(b, typed); };
      };
  return llvm::TypeSwitch<Operation *, Converted>(op)
      .Case(with(extractSlice))
      .Case(with(insertElement))
      .Case(with(joinElements))
      .Case(with(collapseShape))
      .Case(with(expandShape))
      .Case(with(reshape))
      .Case(with(concatenate))
      .Case(with(pad))
      .Case([&](tensor::InsertSliceOp op) {
        return insertSlice(b, op, op.getSource(), op.getDest());
      })
      .Case([&](tensor::ExtractOp op) {
        return readElement(b, op.getTensor(), op.getIndices());
      })
      .Case([&](tensor::CastOp op) { return Value(op.getSource()); })
      .Case([&](tensor::RankOp op) { return b.index(rankOf(op.getTensor())); })
      .Case([&](tensor::SplatOp op) {
        return b.broadcast(asTensor(b, op.getInput()),
                           completeShape(b, op, op.getDynamicSizes()), {});
      })
      .Case([&](tensor::BitcastOp op) {
        Value bits = b.toPlain(op.getSource()).front();
        Type plain = withElements(bits, getPlainType(elementTypeOf(op)));
        return b.fromPlain(b.createOrFold<arith::BitcastOp>(plain, bits),
                           elementTypeOf(op));
      })
      .Case([&](tensor::GenerateOp op) {
        Points points(b, completeShape(b, op, op.getDynamicExtents()));
        return points.arrange(generate(points, op.getBody().front()),
                              allDims(op));
      })
      .Default([](Operation *) { return Converted::unsupported(); });
}

} // namespace mlir::hop
