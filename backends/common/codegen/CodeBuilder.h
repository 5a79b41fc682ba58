//===- CodeBuilder.h - Builds code on pointers and i64 ----------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_CODEGEN_CODEBUILDER_H
#define HOP_BACKENDS_COMMON_CODEGEN_CODEBUILDER_H

#include "dialects/hop/TensorBuilder.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::hop {

/// Generated code has no `index` and no memref: sizes and offsets are i64, and
/// arithmetic on constants folds as it is built.
class CodeBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Values = SmallVector<Value>;

  Type getPointerType() { return LLVM::LLVMPointerType::get(getContext()); }
  /// How an element is kept in memory: an i1 takes a byte.
  Type getStoredType(Type elementType);

  Value i1(bool value);
  Value i64(int64_t value);
  Value add(Value lhs, Value rhs);
  Value sub(Value lhs, Value rhs);
  Value mul(Value lhs, Value rhs);
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  /// A copy of a scalar op that takes `operands`, with i64 in place of `index`.
  Value cloneScalar(Operation *op, ValueRange operands);

  /// The address `count` elements after `pointer`.
  Value advance(Value pointer, Type elementType, Value count);
  /// `type` is a scalar or a vector of adjacent elements. `isInvariant`
  /// promises that the memory does not change during the call.
  Value load(Type type, Value pointer, bool isInvariant = false);
  void store(Value value, Value pointer);
  Value fromStored(Value stored, Type type);
  Value toStored(Value value);
  /// Element `index` of an array of i64 or of pointers.
  Value loadSlot(Type type, Value array, int64_t index);
  /// Stack memory, reserved at the start of the current function.
  Value allocateOnStack(Type elementType, int64_t count);

  /// `for (i = begin; i < end; i += step) carried = body(i, carried)`.
  Values forRange(Value begin, Value end, Value step, ValueRange carried,
                  function_ref<Values(Value i, ValueRange carried)> body);

  /// In these three, a null condition stands for true.
  Value both(Value lhs, Value rhs);
  void ifThen(Value condition, function_ref<void()> body);
  Values computeIf(Value condition, ValueRange otherwise,
                   function_ref<Values()> body);

  /// Adds a function to `module`, and moves this builder to its start.
  func::FuncOp startFunction(ModuleOp module, StringRef name, TypeRange inputs,
                             TypeRange results);
};

/// Makes `region` repeat the constants that it takes from outside, and lists
/// the other values that it takes, which become a task's or kernel's arguments.
/// The address of a global counts as a constant if it `copiesAddresses`.
SmallVector<Value> findCaptures(Region &region, bool copiesAddresses = true);

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_CODEGEN_CODEBUILDER_H
