//===- Combiner.cpp - A region that makes one element of two --------------===//

#include "lib/import/stablehlo/Combiner.h"
#include "lib/import/stablehlo/Importer.h"
#include "lib/import/stablehlo/Tensors.h"
#include "mlir/IR/Matchers.h"

namespace hop::stablehlo {

using namespace tracer;
using llvm::StringRef;

static StringRef getLastWord(mlir::Operation *op, StringRef name) {
  auto opaque =
      mlir::dyn_cast_if_present<mlir::OpaqueAttr>(findAttribute(op, name));
  return opaque ? opaque.getAttrData().trim().rsplit(' ').second : "";
}

StringRef getDirection(mlir::Operation *op) {
  return op && nameOf(op) == "stablehlo.compare"
             ? getLastWord(op, "comparison_direction")
             : "";
}

bool usesTotalOrder(mlir::Operation *comparison) {
  return getLastWord(comparison, "compare_type") == "TOTALORDER";
}

/// A value from outside the block is a `?`.
static std::string writeFormula(mlir::Block &block) {
  constexpr size_t kLongest = 256;
  llvm::DenseMap<Value, std::string> formulas;
  for (mlir::BlockArgument argument : block.getArguments())
    formulas[argument] = std::to_string(argument.getArgNumber());
  std::string operands;
  for (mlir::Operation &op : block) {
    operands.clear();
    llvm::ListSeparator comma(",");
    for (Value operand : op.getOperands())
      operands += StringRef(comma).str() + formulas.lookup_or(operand, "?");
    if (operands.size() > kLongest)
      return "";
    StringRef name = nameOf(&op);
    name.consume_front("stablehlo.");
    if (name == "compare" && !usesTotalOrder(&op))
      name = getDirection(&op);
    if (op.getNumResults() == 1)
      formulas[op.getResult(0)] = name.str() + "(" + operands + ")";
  }
  return operands;
}

static std::optional<ReduceKind> findKind(StringRef formula, DType dtype) {
  if (!formula.consume_back("(0,1)") && !formula.consume_back("(1,0)"))
    return std::nullopt;
  if (dtype == DType::Bool) {
    if (llvm::is_contained({"or", "add", "maximum"}, formula))
      return ReduceKind::Max;
    if (llvm::is_contained({"and", "multiply", "minimum"}, formula))
      return ReduceKind::Min;
  }
  if (formula == "add")
    return ReduceKind::Sum;
  if (isComplex(dtype))
    return std::nullopt;
  if (formula == "multiply")
    return ReduceKind::Prod;
  if (formula == "maximum" || formula == "minimum")
    return formula == "maximum" ? ReduceKind::Max : ReduceKind::Min;
  return std::nullopt;
}

Combiner::Combiner(const Node &node, mlir::Region &region, size_t numTensors)
    : node(node), region(region) {
  std::vector<Type> results = flatten(region.front().back().getOperandTypes());
  std::vector<Type> twice = results;
  llvm::append_range(twice, results);
  if (results.size() != numTensors ||
      flatten(region.front().getArgumentTypes()) != twice)
    fail("expected a region that makes ", counted(numTensors, "scalar"),
         " from twice as many of the same types");
  Tensors samples;
  for (const Type &type : results) {
    dtypes.push_back(type.dtype);
    samples.push_back(zeros({}, type.dtype));
  }
  if (!node.importer.isElementwise(region))
    return;
  // A rule that knows the formula never traces the region, so this checks it.
  (*this)(samples, samples);
  formula = writeFormula(region.front());
  kind = findKind(formula, dtypes.front());
}

Tensors Combiner::operator()(const Tensors &first, const Tensors &then) const {
  Tensors arguments = first;
  llvm::append_range(arguments, then);
  return node.applyToElements(region, arguments);
}

Tensors Combiner::promote(Tensors tensors) const {
  for (auto [tensor, dtype] : llvm::zip_equal(tensors, dtypes)) {
    if (kindOf(dtype) != kindOf(tensor.dtype()) ||
        bytesOf(dtype) < bytesOf(tensor.dtype()))
      fail("a region on ", dtype, " cannot take the elements of a ",
           tensor.type());
    tensor = astype(tensor, dtype);
  }
  return tensors;
}

std::pair<Tensors, Tensors> splitInputsAndInits(const Tensors &operands) {
  if (operands.empty() || operands.size() % 2 != 0)
    fail("expected inputs and an initial value for each, but got ",
         counted(operands.size(), "operand"));
  auto middle = operands.begin() + std::ssize(operands) / 2;
  Tensors inputs(operands.begin(), middle), inits(middle, operands.end());
  expectSameShape(inputs);
  for (const Tensor &init : inits)
    expectScalar(init, "each initial value");
  return {inputs, inits};
}

Tensor getIdentity(ReduceKind kind, DType dtype) {
  if (kind == ReduceKind::Sum || kind == ReduceKind::Prod)
    return astype(kind == ReduceKind::Prod, dtype);
  bool isLargest = kind == ReduceKind::Min;
  if (isFloat(dtype))
    return astype(isLargest ? INFINITY : -INFINITY, dtype);
  if (dtype == DType::Bool || isUnsigned(dtype))
    return astype(isLargest ? -1 : 0, dtype);
  int64_t largest = llvm::maxIntN(detail::infoOf(dtype).bits);
  return astype(isLargest ? largest : ~largest, dtype);
}

bool isIdentity(const Tensor &init, ReduceKind kind) {
  if (isComplex(init.dtype()))
    return false;
  auto constantOf = [](const Tensor &x) {
    mlir::Attribute value;
    matchPattern(builder().toPlain(valueOf(x)).front(),
                 mlir::m_Constant(&value));
    return value;
  };
  mlir::Attribute value = constantOf(init);
  return value && value == constantOf(getIdentity(kind, init.dtype()));
}

Tensor includeInit(const Tensor &reduced, const Tensor &init, ReduceKind kind) {
  if (isIdentity(init, kind))
    return reduced;
  return wrap(builder().combine(
      kind, valueOf(stretch(init, extentsOf(reduced))), valueOf(reduced)));
}

} // namespace hop::stablehlo
