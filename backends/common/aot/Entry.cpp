//===- Entry.cpp - The functions that a library exports -------------------===//
//
// They are generated, so that a library for another machine needs no compiler
// for that machine. In outline:
//
//   int32_t NAME_run(arguments, results, workspace, context) {
//     if (NAME_workspace_bytes(context->extents, ...) < 0) return ...;
//     <bring each state to its result, and keep a copy if the call may fail>
//     <flush denormals>
//     status = NAME.hop_run(arguments, results, workspace, context);
//     <restore the caller's mode, and after a failure the states>
//   }
//
//===----------------------------------------------------------------------===//

#include "backends/common/aot/Entry.h"
#include "backends/common/aot/CpuCall.h"
#include "backends/common/aot/ExtentCheck.h"
#include "backends/common/aot/Processor.h"
#include "runtime/CallContext.h"
#include "runtime/aot/Convention.inc"
#include "llvm/IR/Module.h"

namespace mlir::hop {

// The C header restates CallContext.h.
static_assert(sizeof(hop_context) == sizeof(CallContext) &&
              offsetof(hop_context, tape_capacity) ==
                  offsetof(CallContext, tapeCapacity) &&
              offsetof(hop_context, tape_needed) ==
                  offsetof(CallContext, tapeNeeded) &&
              offsetof(hop_context, status) == offsetof(CallContext, status) &&
              offsetof(hop_context, parallel_for) ==
                  offsetof(CallContext, parallelFor) &&
              offsetof(hop_context, stream) == offsetof(CallContext, stream));
static_assert(Status(HOP_TRIP_LIMIT) == Status::TripLimit &&
              Status(HOP_TAPE_FULL) == Status::TapeFull &&
              Status(HOP_CANCELLED) == Status::Cancelled &&
              Status(HOP_DEVICE_ERROR) == Status::DeviceError &&
              HOP_WORKSPACE_ALIGNMENT == kBufferAlignment);

namespace entry {

constexpr const char *kTotalBytesName = "total_bytes";
constexpr const char *kCheckedBytesName = "checked_bytes";

static Value atLeastOne(EntryBuilder &b, Value number) {
  return b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, number, b.getInt64(1));
}

/// Calls a function of LibraryCall.h, with the CudaLibrary before `arguments`.
static Value callRuntime(EntryBuilder &b, StringRef name, llvm::Type *result,
                         ArrayRef<Value> arguments) {
  constexpr const char *kName = "cuda.library";
  llvm::GlobalVariable *cudaLibrary = b.module.getNamedGlobal(kName);
  if (!cudaLibrary) {
    llvm::Constant *fields = llvm::ConstantStruct::getAnon(
        {b.find(kRunName), b.CreateGlobalString(b.spec.image, "image"),
         b.getInt64(b.spec.image.size())});
    cudaLibrary = new llvm::GlobalVariable(
        b.module, fields->getType(), /*isConstant=*/true,
        Function::PrivateLinkage, fields, kName);
  }
  SmallVector<Value> all{cudaLibrary};
  llvm::append_range(all, arguments);
  auto types =
      llvm::map_to_vector(all, [](Value value) { return value->getType(); });
  return b.CreateCall(
      b.module.getOrInsertFunction(
          name, llvm::FunctionType::get(result, types, /*isVarArg=*/false)),
      all);
}

static void addExport(EntryBuilder &b, const LibraryExport &exported) {
  auto convert = [&](LibraryExport::CType type) {
    return std::array{b.none, b.i32, b.pointer}[type];
  };
  llvm::Type *result = convert(exported.result);
  Function *function =
      b.start(exported.suffix, result,
              llvm::map_to_vector(exported.parameters, convert));
  SmallVector<Value> arguments(llvm::make_pointer_range(function->args()));
  Value call = callRuntime(b, exported.callee, result, arguments);
  b.CreateRet(result == b.none ? nullptr : call);
}

/// The program's own workspace, and after it any copies of the states.
static void addTotalBytes(EntryBuilder &b) {
  Function *function =
      b.start(Twine(".") + kTotalBytesName, b.i64, {b.pointer, b.i64});
  Value extents = function->getArg(0);
  Value own =
      b.CreateCall(b.find(kWorkspaceBytesName), {extents, function->getArg(1)});
  Value total = own;
  for (auto [argument, result] : b.signature.states) {
    if (b.spec.hasWhileLoop)
      total = b.CreateBinaryIntrinsic(llvm::Intrinsic::sadd_sat, total,
                                      b.countBytes(argument, extents));
  }
  Value fits = b.CreateAnd(
      b.CreateIsNotNeg(own),
      b.CreateICmpSLT(total, b.getInt64(llvm::maxIntN(b.pointerBits))));
  b.CreateRet(b.CreateSelect(
      fits, total, llvm::ConstantInt::getSigned(b.i64, HOP_INVALID_CALL)));
}

/// A state that grows or shrinks cannot stay in its buffer.
static void checkStateExtents(EntryBuilder &b, Value extents, Value capacity) {
  ArrayRef<Type> arguments = b.signature.type.getInputs(),
                 results = b.signature.type.getResults();
  if (b.signature.states.empty())
    return;
  Value resultExtents = b.allocate(b.i64, countExtents(results));
  b.CreateCall(b.find(kResultExtentsName), {extents, capacity, resultExtents});
  for (auto [argument, result] : b.signature.states) {
    for (int64_t i : llvm::seq(countExtents(results[result]))) {
      Value before = b.load(b.i64, extents,
                            countExtents(arguments.take_front(argument)) + i);
      Value after = b.load(b.i64, resultExtents,
                           countExtents(results.take_front(result)) + i);
      b.returnIf(b.CreateICmpNE(before, after), HOP_INVALID_CALL);
    }
  }
}

static void addWorkspaceBytes(EntryBuilder &b,
                              const llvm::TargetMachine &machine) {
  // The other exports call this private one, since a shared library's call of
  // its own export may reach another library.
  Function *function =
      b.start(Twine(".") + kCheckedBytesName, b.i64, {b.pointer, b.i64});
  Value extents = function->getArg(0), capacity = function->getArg(1);
  b.returnIf(emitLacksExtensions(b, machine), HOP_UNSUPPORTED_CPU);
  b.returnIf(b.CreateIsNeg(capacity), HOP_INVALID_CALL);
  capacity = atLeastOne(b, capacity);
  int64_t numExtents = countExtents(b.signature.type.getInputs());
  if (numExtents > 0)
    b.returnIf(b.CreateIsNull(extents), HOP_INVALID_CALL);
  for (int64_t i : llvm::seq(numExtents))
    b.returnIf(b.CreateIsNeg(b.load(b.i64, extents, i)), HOP_INVALID_CALL);
  Value agree = b.CreateCall(b.find(kExtentsAgreeName), {extents, capacity});
  b.returnIf(b.CreateIsNull(agree), HOP_INVALID_CALL);
  checkStateExtents(b, extents, capacity);
  b.CreateRet(b.CreateCall(b.find(kTotalBytesName), {extents, capacity}));

  Function *exported = b.start("_workspace_bytes", b.i64, {b.pointer, b.i64});
  b.CreateRet(
      b.CreateCall(function, {exported->getArg(0), exported->getArg(1)}));
}

static void addResultExtents(EntryBuilder &b) {
  Function *function =
      b.start("_result_extents", b.i32, {b.pointer, b.i64, b.pointer});
  Value extents = function->getArg(0), capacity = function->getArg(1);
  Value bytes = b.CreateCall(b.find(kCheckedBytesName), {extents, capacity});
  b.returnIf(b.CreateIsNeg(bytes), bytes);
  b.CreateCall(b.find(kResultExtentsName),
               {extents, atLeastOne(b, capacity), function->getArg(2)});
  b.CreateRet(b.getInt32(HOP_OK));
}

/// Returns unless the program may run, and clears what an earlier call left in
/// the context.
static void checkCall(EntryBuilder &b, const Call &call) {
  Value extents = b.get(call.context, Field::Extents);
  Value capacity = b.get(call.context, Field::TapeCapacity);
  Value bytes = b.CreateCall(b.find(kCheckedBytesName), {extents, capacity});
  b.returnIf(b.CreateIsNeg(bytes), bytes);
  Value isMisaligned = b.CreateIsNotNull(b.CreateAnd(
      b.CreatePtrToInt(call.workspace, b.i64), kBufferAlignment - 1));
  Value isUnfit = b.CreateOr(isMisaligned, b.CreateIsNull(call.workspace));
  b.returnIf(b.CreateAnd(isUnfit, b.CreateIsNotNull(bytes)), HOP_INVALID_CALL);
  b.CreateStore(atLeastOne(b, capacity),
                b.field(call.context, Field::TapeCapacity));
  b.CreateStore(b.getInt64(0), b.field(call.context, Field::TapeNeeded));

  constexpr auto kOrdering = llvm::AtomicOrdering::SequentiallyConsistent;
  Value status = b.field(call.context, Field::Status);
  llvm::LoadInst *earlier = b.CreateLoad(b.i64, status);
  earlier->setAtomic(kOrdering);
  b.returnIf(b.CreateICmpEQ(earlier, b.getInt64(HOP_CANCELLED)), HOP_CANCELLED);
  // The exchange fails only if another thread has just cancelled the call.
  Value exchange = b.CreateAtomicCmpXchg(status, earlier, b.getInt64(HOP_OK),
                                         {}, kOrdering, kOrdering);
  b.returnIf(b.CreateNot(b.CreateExtractValue(exchange, 1)), HOP_CANCELLED);
}

/// Nothing here can copy a device's memory, so a state must be in its result.
static Value emitDeviceCall(EntryBuilder &b, const Call &call) {
  for (auto [argument, result] : b.signature.states) {
    Value old = b.load(b.pointer, call.arguments, argument);
    b.returnIf(b.CreateICmpNE(old, b.load(b.pointer, call.results, result)),
               HOP_INVALID_CALL);
  }
  return callRuntime(
      b, b.spec.run, b.i32,
      {call.arguments, call.results, call.workspace, call.context});
}

static void addRun(EntryBuilder &b) {
  Function *function =
      b.start("_run", b.i32, {b.pointer, b.pointer, b.pointer, b.pointer});
  Value unset = b.newContext(), given = function->getArg(3);
  Call call{function->getArg(0), function->getArg(1), function->getArg(2),
            b.CreateSelect(b.CreateIsNull(given), unset, given)};
  checkCall(b, call);
  b.CreateRet(b.spec.run.empty() ? emitCpuCall(b, call)
                                 : emitDeviceCall(b, call));
}

} // namespace entry

void addEntryPoints(llvm::Module &module, const LibrarySpec &spec,
                    const llvm::TargetMachine &machine) {
  entry::EntryBuilder b(module, spec);
  addTotalBytes(b);
  addWorkspaceBytes(b, machine);
  addResultExtents(b);
  addRun(b);
  for (const LibraryExport &exported : spec.exports)
    addExport(b, exported);
}

} // namespace mlir::hop
