//===- Importer.cpp - Traces the regions of a program ---------------------===//

#include "lib/import/stablehlo/Importer.h"
#include "api/tracer/Shapes.h"
#include "hop/control_flow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/SaveAndRestore.h"

namespace hop::stablehlo {

using namespace tracer;
using mlir::Operation;

/// Tracing may know an extent that the text leaves open.
static bool fits(const Shape &traced, const Shape &declared) {
  return llvm::equal(traced, declared, [](int64_t extent, int64_t wanted) {
    return extent == wanted || wanted == dynamic;
  });
}

void Importer::bind(Frame &where, mlir::ValueRange values,
                    const Tensors &tensors, std::string_view role) const {
  std::vector<Type> types = flatten(values.getTypes());
  if (types.size() != tensors.size())
    fail("the text declares ", counted(types.size(), role), ", but there ",
         tensors.size() == 1 ? "is " : "are ", tensors.size());
  for (auto [position, type, tensor] : llvm::enumerate(types, tensors)) {
    if (tensor.dtype() != type.dtype ||
        !(isOnElements || fits(tensor.shape(), type.shape)))
      fail("the text declares ", role, " ", position, " as ", type,
           ", but it is ", tensor.type());
  }
  const Tensor *next = tensors.data();
  for (mlir::Value value : values) {
    Tensors &leaves = where.values[value];
    for (size_t left = flatten(value.getType()).size(); left != 0;
         --left, ++next)
      leaves.push_back(next->isWeak() ? wrap(valueOf(*next)) : *next);
  }
}

Tensors Importer::lookup(mlir::ValueRange values) const {
  Tensors tensors;
  for (auto [position, value] : llvm::enumerate(values)) {
    const Frame *owner = frame;
    while (owner && !owner->values.contains(value))
      owner = owner->enclosing;
    if (!owner)
      fail("operand ", position, " is used where it is not defined");
    llvm::append_range(tensors, owner->values.at(value));
  }
  return tensors;
}

static bool areScalars(mlir::TypeRange types) {
  return llvm::all_of(types, [](mlir::Type type) {
    auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
    return tensor && tensor.getRank() == 0;
  });
}

static bool isReshaping(Operation *op) {
  return nameOf(op) == "stablehlo.reshape" ||
         nameOf(op) == "stablehlo.broadcast_in_dim";
}

Tensors Importer::applyRule(const KnownOp &known, Node &node) const {
  if (known.rule.numOperands != kVariadic)
    node.expectOperands(known.rule.numOperands);
  if (isOnElements && isReshaping(node.op))
    return node.operands;
  if (isOnElements && known.kind == OpKind::Elementwise)
    node.operands = broadcastAll(node.operands);

  // This spares the rules the many ways in which a result comes to be empty.
  auto isEmpty = [](const Type &type) {
    return llvm::is_contained(type.shape, 0) &&
           !llvm::is_contained(type.shape, dynamic);
  };
  if (known.kind != OpKind::Pure || node.resultTypes.empty() ||
      !llvm::all_of(node.resultTypes, isEmpty))
    return known.rule.trace(node);
  Tensors results;
  for (const Type &type : node.resultTypes)
    results.push_back(zeros(type.shape, type.dtype));
  return results;
}

void Importer::traceOp(Operation *op) {
  const KnownOp &known = program.lookup(op);
  OpScope scope(known.rule.name, program.locate(op));
  if (++numOps > Program::kMostOps)
    fail("with its calls inlined, the program has more than ",
         Program::kMostOps, " ops");
  Node node{op, lookup(op->getOperands()), flatten(op->getResultTypes()), *this,
            scope};
  Tensors results = applyRule(known, node);
  bind(*frame, op->getResults(), results, "result");
}

Tensors Importer::trace(const OpScope &scope, mlir::Region &region,
                        const Tensors &arguments,
                        llvm::ArrayRef<mlir::Value> wanted) {
  bool isFunction = mlir::isa<mlir::func::FuncOp>(region.getParentOp());
  Frame inner;
  inner.enclosing = isFunction ? nullptr : frame;
  bind(inner, region.getArguments(), arguments, "argument");
  llvm::SaveAndRestore inside(frame, &inner);
  return scope.callBody([&] {
    for (Operation &op : llvm::drop_end(region.front()))
      traceOp(&op);
    Operation *last = &region.front().back();
    OpScope returning(nameOf(last), program.locate(last));
    return wanted.empty() ? lookup(last->getOperands()) : lookup(wanted);
  });
}

bool Importer::isElementwise(mlir::Region &region) {
  if (auto known = elementwiseRegions.find(&region);
      known != elementwiseRegions.end())
    return known->second;
  auto isScalarArithmetic = [&](Operation &op) {
    if (!areScalars(op.getOperandTypes()) || !areScalars(op.getResultTypes()))
      return false;
    if (&op == &region.front().back() || isReshaping(&op) ||
        nameOf(&op) == "stablehlo.constant" ||
        program.lookup(&op).kind == OpKind::Elementwise)
      return true;
    mlir::Region *callee = program.findCallee(&op);
    return callee && nameOf(&op) != "stablehlo.custom_call" &&
           isElementwise(*callee);
  };
  bool answer = areScalars(region.front().getArgumentTypes()) &&
                llvm::all_of(region.front(), isScalarArithmetic);
  return elementwiseRegions[&region] = answer;
}

/// Arithmetic is traced on whole tensors, and anything else inside loops.
Tensors Importer::traceOnElements(const OpScope &scope, mlir::Region &region,
                                  const Tensors &arguments,
                                  llvm::ArrayRef<mlir::Value> wanted) {
  if (!areScalars(region.front().getArgumentTypes()) ||
      !areScalars(region.front().back().getOperandTypes()))
    fail("expected a region that takes and returns scalars");
  Tensors inputs = broadcastAll(arguments);
  if (inputs.empty() || inputs.front().rank() == 0)
    return trace(scope, region, inputs, wanted);
  if (!isElementwise(region)) {
    return flat::map(inputs, [&](const Tensors &rows) {
      return traceOnElements(scope, region, rows, wanted);
    });
  }
  llvm::SaveAndRestore onElements(isOnElements, true);
  Tensors results = trace(scope, region, inputs, wanted);
  for (Tensor &result : results)
    result = stretch(result, extentsOf(inputs.front()));
  return results;
}

Tensors Importer::traceEntry(const Tensors &arguments) {
  Operation *entry = program.getEntry();
  OpScope scope(nameOf(entry), program.locate(entry));
  Tensors results = trace(scope, entry->getRegion(0), arguments, {});
  if (results.empty())
    return results;
  // These selects keep the witnesses alive until a back end has seen them, and
  // then fold away.
  for (const Tensor &witness : witnesses)
    results.back() = where(stopGradient(true) | any(witness), results.back(),
                           zerosLike(results.back()));
  return results;
}

} // namespace hop::stablehlo
