//===- EntryBuilder.h - Builds a library's own functions --------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_AOT_ENTRYBUILDER_H
#define HOP_BACKENDS_COMMON_AOT_ENTRYBUILDER_H

#include "backends/common/aot/Library.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace mlir::hop::entry {

// Not MLIR's.
using Value = llvm::Value *;
using llvm::Function;

/// The fields of a hop_context. Those that generated code reads have the same
/// offsets where a pointer has 4 bytes, since an int64_t is aligned to 8.
enum class Field : uint8_t {
  Extents,
  TapeCapacity,
  TapeNeeded,
  Status,
  ParallelFor,
  Runtime
};

/// The parameters of NAME_run.
struct Call {
  Value arguments, results, workspace, context;
};

struct EntryBuilder : llvm::IRBuilder<> {
  EntryBuilder(llvm::Module &module, const LibrarySpec &spec)
      : llvm::IRBuilder<>(module.getContext()), module(module), spec(spec) {}

  /// Adds NAME`suffix`, and moves to its start. It is private if the suffix
  /// starts with a dot.
  Function *start(const Twine &suffix, llvm::Type *result,
                  ArrayRef<llvm::Type *> parameters);
  /// The private function NAME.`name`.
  Function *find(const char *name) {
    return module.getFunction(signature.name + "." + name);
  }

  void ifThen(Value condition, function_ref<void()> body);
  void returnIf(Value condition, Value status);
  void returnIf(Value condition, int status) {
    returnIf(condition, llvm::ConstantInt::getSigned(i64, status));
  }

  /// An array on the stack.
  Value allocate(llvm::Type *type, int64_t count);
  Value load(llvm::Type *type, Value array, int64_t position) {
    return CreateLoad(type, CreateConstGEP1_64(type, array, position));
  }

  /// A hop_context of zeros on the stack.
  Value newContext();
  Value field(Value context, Field which) {
    return CreateStructGEP(contextType, context, unsigned(which));
  }
  Value get(Value context, Field which) {
    return CreateLoad(contextType->getElementType(unsigned(which)),
                      field(context, which));
  }

  /// The size of an argument, or INT64_MAX if that overflows.
  Value countBytes(int64_t argument, Value extents);

  llvm::Module &module;
  const LibrarySpec &spec;
  const LibrarySignature &signature = spec.signature;
  const unsigned pointerBits = module.getDataLayout().getPointerSizeInBits();
  llvm::Type *none = getVoidTy(), *i32 = getInt32Ty(), *i64 = getInt64Ty(),
             *pointer = getPtrTy();
  llvm::StructType *contextType =
      llvm::StructType::get(pointer, i64, i64, i64, pointer, pointer, pointer);
};

} // namespace mlir::hop::entry

#endif // HOP_BACKENDS_COMMON_AOT_ENTRYBUILDER_H
