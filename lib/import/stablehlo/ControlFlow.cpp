//===- ControlFlow.cpp - Loops, branches, calls and annotations -----------===//

#include "lib/analysis/ExtentRules.h"
#include "lib/import/stablehlo/Importer.h"
#include "lib/import/stablehlo/Tensors.h"

namespace hop::stablehlo {

using namespace tracer;

/// Whether `body` changes each of the tensors that it takes.
static std::vector<bool> findChanged(mlir::Block &body) {
  if (!llvm::equal(body.getArgumentTypes(), body.back().getOperandTypes()))
    fail("expected the body to return the types that it takes");
  std::vector<bool> isChanged;
  for (auto [argument, next] :
       llvm::zip(body.getArguments(), body.back().getOperands()))
    isChanged.insert(isChanged.end(), flatten(next.getType()).size(),
                     next != argument);
  return isChanged;
}

/// JAX passes whatever a loop reads as a carry. Here the loop captures it.
static Tensors loopWhile(const Node &node) {
  std::vector<bool> isChanged = findChanged(node.region(1).front());
  node.expectOperands(isChanged.size());
  auto keepChanged = [&](const Tensors &all) {
    Tensors carries;
    for (auto [tensor, changes] : llvm::zip_equal(all, isChanged)) {
      if (changes)
        carries.push_back(tensor);
    }
    return carries;
  };
  auto addUnchanged = [&](const Tensors &carries) {
    Tensors all = node.operands;
    auto next = carries.begin();
    for (auto [tensor, changes] : llvm::zip_equal(all, isChanged)) {
      if (changes)
        tensor = *next++;
    }
    return all;
  };
  auto condition = [&](const Tensors &carries) {
    Tensors goes = node.apply(node.region(0), addUnchanged(carries));
    if (goes.size() != 1)
      fail("expected the condition to give one bool");
    return goes.front();
  };
  auto body = [&](const Tensors &carries) {
    return keepChanged(node.apply(node.region(1), addUnchanged(carries)));
  };
  return addUnchanged(
      flat::whileLoop(keepChanged(node.operands), condition, body));
}

static flat::Branch getBranch(const Node &node, unsigned position) {
  return [&node, position] { return node.apply(node.region(position), {}); };
}

static Tensors branchIf(const Node &node) {
  return flat::cond(node.operand(0), getBranch(node, 0), getBranch(node, 1));
}

/// An index out of range, even a negative one, takes the last branch.
static Tensors branchOnIndex(const Node &node) {
  Tensor index = asInteger(node.operand(0), "the index");
  int64_t count = node.op->getNumRegions();
  if (count == 2) {
    auto widened = valueOf(index).getDefiningOp<mlir::arith::ExtUIOp>();
    Tensor isLast =
        widened ? astype(wrap(widened.getIn()), DType::Bool) : index != 0;
    return flat::cond(isLast, getBranch(node, 1), getBranch(node, 0));
  }
  std::vector<flat::Branch> branches;
  for (int64_t position : llvm::seq(count))
    branches.push_back(getBranch(node, position));
  return flat::switchCase(where(index < 0, count, index), branches);
}

static Tensors callFunction(const Node &node) {
  if (std::optional<Tensors> bits = traceThreefryCall(node))
    return *bits;
  return node.apply(node.callee(), node.operands);
}

static Tensors runRegion(const Node &node) {
  return node.apply(node.region(0), node.operands);
}

static Tensors passOn(const Node &node) { return node.operands; }
static Tensors ignore(const Node &) { return {}; }
static Tensors createToken(const Node &) { return {makeToken()}; }

static Tensors getTupleElement(const Node &node) {
  auto tuple =
      node.op->getNumOperands() == 1
          ? mlir::dyn_cast<mlir::TupleType>(node.op->getOperand(0).getType())
          : nullptr;
  int64_t index = node.integer("index");
  if (!tuple || index < 0 || size_t(index) >= tuple.size())
    fail("expected a tuple with an element ", index);
  return llvm::ArrayRef(node.operands)
      .slice(flatten(tuple.getTypes().take_front(index)).size(),
             flatten(tuple.getType(index)).size());
}

/// `jax.export` states what the extents of the arguments must obey.
static Tensors assertShape(const Node &node) {
  const Tensor &condition = node.operand(0);
  if (condition.type() != boolean())
    fail("expected a condition of type ", boolean(), ", but got ",
         condition.type());
  // The numbers that JAX puts for `{0}`, `{1}` and so on are not known yet.
  std::string message = node.string("error_message").str();
  for (size_t position : llvm::seq(node.operands.size())) {
    std::string gap = text("{", position, "}");
    if (size_t at = message.find(gap); at != std::string::npos)
      message.replace(at, gap.size(), "?");
  }
  Tensor count = where(condition, 0, -1);
  if (findConstant(count) == -1)
    fail(message);
  if (Tensor witness = toExtent(count).source; witness.impl()) {
    mlir::hop::markAssertion(valueOf(witness).getDefiningOp(), message);
    node.importer.witnesses.push_back(witness);
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Collectives, which have nothing to do on one device
//===----------------------------------------------------------------------===//

static void expectOneDevice(const Node &node) {
  auto module = node.op->getParentOfType<mlir::ModuleOp>();
  bool isAlone = true;
  for (llvm::StringRef name : {"mhlo.num_partitions", "mhlo.num_replicas"}) {
    auto count = module->getAttrOfType<mlir::IntegerAttr>(name);
    isAlone &= !count || count.getValue().isOne();
  }
  for (llvm::StringRef name : {"replica_groups", "source_target_pairs"}) {
    for (int64_t device : node.integers(name, Integers{}))
      isAlone &= device == 0;
  }
  if (!isAlone)
    fail("this program is for several devices, and Hop runs on one");
}

static Tensors exchange(const Node &node) {
  expectOneDevice(node);
  return node.operands;
}

/// A device that is sent nothing gets zeros.
static Tensors permute(const Node &node) {
  expectOneDevice(node);
  const Tensor &x = node.operand(0);
  return {node.integers("source_target_pairs").empty() ? zerosLike(x) : x};
}

static Tensors getDeviceNumber(const Node &node) {
  expectOneDevice(node);
  return {zeros({}, DType::U32)};
}

OpRules getControlFlowRules() {
  return {
      {"func.call", kVariadic, callFunction},
      {"stablehlo.after_all", kVariadic, createToken},
      {"stablehlo.case", 1, branchOnIndex},
      {"stablehlo.composite", kVariadic, callFunction},
      {"stablehlo.create_token", 0, createToken},
      {"stablehlo.get_tuple_element", kVariadic, getTupleElement},
      {"stablehlo.if", 1, branchIf},
      {"stablehlo.optimization_barrier", kVariadic, passOn},
      {"stablehlo.tuple", kVariadic, passOn},
      {"stablehlo.while", kVariadic, loopWhile},
      {"@shape_assertion", kVariadic, assertShape},

      {"stablehlo.all_gather", kVariadic, exchange},
      {"stablehlo.all_reduce", kVariadic, exchange},
      {"stablehlo.all_to_all", kVariadic, exchange},
      {"stablehlo.collective_broadcast", 1, exchange},
      {"stablehlo.collective_permute", 1, permute},
      {"stablehlo.partition_id", 0, getDeviceNumber},
      {"stablehlo.reduce_scatter", 1, exchange},
      {"stablehlo.replica_id", 0, getDeviceNumber},

      // These say where a value lies, which changes nothing of it.
      {"sdy.manual_computation", kVariadic, runRegion},
      {"sdy.named_computation", kVariadic, runRegion},
      {"sdy.propagation_barrier", 1, passOn},
      {"sdy.reshard", 1, passOn},
      {"sdy.sharding_constraint", 1, passOn},
      {"sdy.sharding_group", 1, ignore},
      {"@annotate_device_placement", 1, passOn},
      {"@LayoutConstraint", 1, passOn},
      {"@Sharding", 1, passOn},
      {"@SPMDFullToShardShape", 1, passOn},
      {"@SPMDShardToFullShape", 1, passOn},
      {"@xla.sdy.FuncResultSharding", kVariadic, passOn},
      {"@xla.sdy.GlobalToLocalShape", kVariadic, passOn},
      {"@xla.sdy.LocalToGlobalShape", kVariadic, passOn},
  };
}

} // namespace hop::stablehlo
