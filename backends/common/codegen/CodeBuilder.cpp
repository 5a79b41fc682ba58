//===- CodeBuilder.cpp - Builds code on pointers and i64 ------------------===//

#include "backends/common/codegen/CodeBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "runtime/CallContext.h"

namespace mlir::hop {

Type CodeBuilder::getStoredType(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (!element.isInteger(1) && !isNarrowFloat(element))
    return type;
  element = getIntegerType(8 * elementBytes(element));
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

Value CodeBuilder::i1(bool value) {
  return arith::ConstantIntOp::create(*this, value, 1);
}

Value CodeBuilder::i64(int64_t value) {
  return arith::ConstantIntOp::create(*this, value, 64);
}

Value CodeBuilder::add(Value lhs, Value rhs) {
  return isZeroInteger(lhs) ? rhs : createOrFold<arith::AddIOp>(lhs, rhs);
}

Value CodeBuilder::sub(Value lhs, Value rhs) {
  return createOrFold<arith::SubIOp>(lhs, rhs);
}

Value CodeBuilder::mul(Value lhs, Value rhs) {
  if (getConstantIntValue(lhs))
    std::swap(lhs, rhs);
  return createOrFold<arith::MulIOp>(lhs, rhs);
}

Value CodeBuilder::compare(arith::CmpIPredicate predicate, Value lhs,
                           Value rhs) {
  return createOrFold<arith::CmpIOp>(predicate, lhs, rhs);
}

Value CodeBuilder::cloneScalar(Operation *op, ValueRange operands) {
  Type type = op->getResult(0).getType();
  if (type.isIndex())
    type = getI64Type();
  if (auto constant = dyn_cast<arith::ConstantIndexOp>(op))
    return i64(constant.value());
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return convertScalarToDtype(*this, getLoc(), operands.front(), type,
                                isa<arith::IndexCastUIOp>(op));
  Operation *copy = cloneWithoutRegions(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  return copy->getResult(0);
}

Value CodeBuilder::advance(Value pointer, Type elementType, Value count) {
  std::optional<int64_t> known = getConstantIntValue(count);
  if (known == 0)
    return pointer;
  return LLVM::GEPOp::create(*this, pointer.getType(),
                             getStoredType(elementType), pointer,
                             ValueRange(count));
}

Value CodeBuilder::fromStored(Value stored, Type type) {
  if (stored.getType() == type)
    return stored;
  if (isa<FloatType>(getElementTypeOrSelf(type)))
    return arith::BitcastOp::create(*this, type, stored);
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(stored.getType()));
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, stored, zero);
}

Value CodeBuilder::toStored(Value value) {
  Type type = getStoredType(value.getType());
  if (type == value.getType())
    return value;
  if (isFloat(value))
    return arith::BitcastOp::create(*this, type, value);
  return arith::ExtUIOp::create(*this, type, value);
}

static unsigned getAlignment(Type type) {
  return isa<LLVM::LLVMPointerType>(type) ? sizeof(void *) : elementBytes(type);
}

Value CodeBuilder::load(Type type, Value pointer, bool isInvariant) {
  auto load = LLVM::LoadOp::create(*this, getStoredType(type), pointer,
                                   getAlignment(type));
  load.setInvariant(isInvariant);
  return fromStored(load, type);
}

void CodeBuilder::store(Value value, Value pointer) {
  LLVM::StoreOp::create(*this, toStored(value), pointer,
                        getAlignment(value.getType()));
}

Value CodeBuilder::loadSlot(Type type, Value array, int64_t index) {
  return load(type, advance(array, getI64Type(), i64(index)));
}

Value CodeBuilder::allocateOnStack(Type elementType, int64_t count) {
  InsertionGuard guard(*this);
  Operation *owner = getInsertionBlock()->getParentOp();
  if (!isa<FunctionOpInterface>(owner))
    owner = owner->getParentOfType<FunctionOpInterface>();
  setInsertionPointToStart(&owner->getRegion(0).front());
  // SROA passes over an alloca of several elements, but not one of an array.
  return LLVM::AllocaOp::create(
      *this, getPointerType(),
      LLVM::LLVMArrayType::get(getStoredType(elementType), count), i64(1),
      kBufferAlignment);
}

CodeBuilder::Values
CodeBuilder::forRange(Value begin, Value end, Value step, ValueRange carried,
                      function_ref<Values(Value, ValueRange)> body) {
  auto loop =
      scf::ForOp::create(*this, begin, end, step, carried,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(*this,
                       body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return Values(loop.getResults());
}

Value CodeBuilder::both(Value lhs, Value rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  return createOrFold<arith::AndIOp>(lhs, rhs);
}

void CodeBuilder::ifThen(Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  body();
}

CodeBuilder::Values CodeBuilder::computeIf(Value condition,
                                           ValueRange otherwise,
                                           function_ref<Values()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(*this, otherwise.getTypes(), condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(*this, body());
  setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(*this, otherwise);
  return branch.getResults();
}

func::FuncOp CodeBuilder::startFunction(ModuleOp module, StringRef name,
                                        TypeRange inputs, TypeRange results) {
  setInsertionPointToEnd(module.getBody());
  auto function =
      func::FuncOp::create(*this, name, getFunctionType(inputs, results));
  setInsertionPointToStart(function.addEntryBlock());
  return function;
}

/// Whether `value` is a constant or the address of a global, or part of one.
static bool isConstantExpression(Value value) {
  Operation *op = value.getDefiningOp();
  return op &&
         (op->hasTrait<OpTrait::ConstantLike>() ||
          (isa<LLVM::GEPOp>(op) && isConstantExpression(op->getOperand(0))));
}

SmallVector<Value> findCaptures(Region &region, bool copiesAddresses) {
  auto isCopied = [&](Value value) {
    return isConstantExpression(value) &&
           (copiesAddresses || !isa<LLVM::LLVMPointerType>(value.getType()));
  };
  while (true) {
    // Not getUsedValuesDefinedAbove: a task's region is not nested in its
    // caller's.
    SetVector<Value> captures;
    region.walk([&](Operation *op) {
      for (Value operand : op->getOperands()) {
        if (!region.isAncestor(operand.getParentRegion()))
          captures.insert(operand);
      }
    });
    if (llvm::none_of(captures, isCopied))
      return SmallVector<Value>(captures.getArrayRef());
    for (Value value : llvm::make_filter_range(captures, isCopied)) {
      Operation *copy = OpBuilder::atBlockBegin(&region.front())
                            .clone(*value.getDefiningOp());
      replaceAllUsesInRegionWith(value, copy->getResult(0), region);
    }
  }
}

} // namespace mlir::hop
