//===- Executable.cpp - Compiling programs, and calling them --------------===//

#include "hop/executable.h"
#include "dialects/hop/HopOps.h"
#include "hop/explain.h"
#include "lib/api/BoundArguments.h"
#include "lib/api/CancelWatch.h"
#include "lib/api/CompilerContext.h"
#include "lib/api/Messages.h"
#include "lib/api/ScratchPool.h"
#include "lib/explain/Explanation.h"
#include "lib/prepare/Signature.h"

#include <atomic>
#include <unistd.h>

namespace hop {

using mlir::hop::Status;

static_assert(Executable::kWorkspaceAlignment == mlir::hop::kBufferAlignment);

/// Small, since each trip may record a large carry. Too small costs one rerun.
constexpr int64_t kFirstTapeCapacity = 16;

static size_t countDynamicExtents(const std::vector<Type> &types) {
  size_t count = 0;
  for (const Type &type : types)
    count += llvm::count(type.shape, dynamic);
  return count;
}

static int64_t readMaxTapeBytes() {
  const char *setting = std::getenv("HOP_MAX_TAPE_BYTES");
  if (!setting || !*setting)
    return sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE);
  int64_t bytes = 0;
  if (llvm::StringRef(setting).getAsInteger(10, bytes) || bytes < 1)
    throw Error(text("HOP_MAX_TAPE_BYTES must be a positive number, but is '",
                     setting, "'"));
  return bytes;
}

using MaybeToken = std::optional<CancelToken>;

class Executable::Impl {
public:
  Impl(const Function &function, const Target &target,
       mlir::hop::Signature signature, bool hasWhileLoop,
       std::unique_ptr<mlir::hop::Program> program)
      : argumentTypes(function.argumentTypes()),
        resultTypes(function.resultTypes()), target(target),
        signature(std::move(signature)), hasWhileLoop(hasWhileLoop),
        program(std::move(program)), memory(target.impl().backend->getMemory()),
        scratches(memory) {}

  /// Checks the extents too.
  size_t workspaceBytes(llvm::ArrayRef<int64_t> extents,
                        int64_t capacity) const;
  CallSizes computeSizes(llvm::ArrayRef<int64_t> extents,
                         int64_t capacity) const;
  RunStatus run(const void *const *arguments, void *const *results,
                void *workspace, const int64_t *extents, int64_t capacity,
                const MaybeToken &token,
                std::optional<void *> stream = {}) const;
  void call(const BoundArguments &arguments, std::span<Array> results,
            const MaybeToken &token);
  /// Without a stream, this waits for the results.
  std::vector<DeviceArray>
  callOnDevice(const std::vector<DeviceArray> &arguments,
               const MaybeToken &token, void *stream);

  const std::vector<Type> argumentTypes, resultTypes;
  /// Comes before the members that need its back end alive.
  const Target target;
  const mlir::hop::Signature signature;
  const bool hasWhileLoop;
  const std::unique_ptr<mlir::hop::Program> program;
  std::atomic<int64_t> tapeCapacity = kFirstTapeCapacity;

private:
  RunStatus runOnHost(const BoundArguments &arguments, std::span<Array> results,
                      Scratch &scratch, const MaybeToken &token);
  RunStatus runOnDevice(const BoundArguments &arguments,
                        std::span<Array> results, Scratch &scratch,
                        const MaybeToken &token);
  /// Repeats `attempt`, for which it works out the sizes, until the tapes fit.
  void runToTheEnd(const BoundArguments &arguments,
                   llvm::function_ref<RunStatus(Scratch &)> attempt);
  void rememberTapeCapacity(int64_t capacity);
  bool tapesFit(llvm::ArrayRef<int64_t> extents, int64_t capacity) const;

  const int64_t maxTapeBytes = readMaxTapeBytes();
  mlir::hop::Memory &memory;
  ScratchPool scratches;
};

bool Executable::Impl::tapesFit(llvm::ArrayRef<int64_t> extents,
                                int64_t capacity) const {
  if (!hasWhileLoop)
    return true;
  int64_t bytes = program->workspaceBytes(extents, capacity);
  return bytes >= 0 &&
         bytes - program->workspaceBytes(extents, 1) <= maxTapeBytes;
}

size_t Executable::Impl::workspaceBytes(llvm::ArrayRef<int64_t> extents,
                                        int64_t capacity) const {
  size_t numExtents = countDynamicExtents(argumentTypes);
  if (extents.size() != numExtents)
    throw Error(text("expected ", counted(numExtents, "extent"),
                     ", one for each ? in the arguments, but got ",
                     extents.size()));
  if (llvm::any_of(extents, [](int64_t extent) { return extent < 0; }))
    throw Error(
        text("an extent cannot be negative, but got ", listed(extents)));
  if (capacity < 1)
    throw Error(
        text("expected a tape capacity of at least 1, but got ", capacity));
  throwIfError(signature.checkExtents(extents, capacity));
  int64_t bytes = program->workspaceBytes(extents, capacity);
  if (bytes < 0)
    throw Error(text("the workspace for the extents ", listed(extents),
                     " and a tape of ", counted(capacity, "trip"),
                     " is too large to address"));
  if (!tapesFit(extents, capacity))
    throw Error(text("recording ", counted(capacity, "trip"),
                     " of a while loop for its gradient takes a workspace of ",
                     bytes, " bytes, but tapes may take only ", maxTapeBytes,
                     "; HOP_MAX_TAPE_BYTES sets that limit"));
  return bytes;
}

CallSizes Executable::Impl::computeSizes(llvm::ArrayRef<int64_t> extents,
                                         int64_t capacity) const {
  CallSizes sizes{llvm::to_vector(extents), capacity,
                  workspaceBytes(extents, capacity), resultTypes};
  llvm::SmallVector<int64_t> resultExtents(countDynamicExtents(resultTypes));
  program->resultExtents(extents, capacity, resultExtents);
  const int64_t *next = resultExtents.begin();
  for (Type &type : sizes.resultTypes) {
    for (int64_t &extent : type.shape)
      extent = extent == dynamic ? *next++ : extent;
  }
  return sizes;
}

RunStatus Executable::Impl::run(const void *const *arguments,
                                void *const *results, void *workspace,
                                const int64_t *extents, int64_t capacity,
                                const MaybeToken &token,
                                std::optional<void *> stream) const {
  mlir::hop::CallContext context{.extents = extents, .tapeCapacity = capacity};
  if (stream)
    context.stream = nameStream(*stream);
  std::optional<CancelWatch> watch;
  if (token) {
    if (token->isCancelled())
      return {RunStatus::Cancelled};
    watch.emplace(*token, context);
  }
  switch (valueOrThrow(program->run(arguments, results, workspace, context))) {
  case Status::Ok:
    return {RunStatus::Ok};
  case Status::TripLimit:
    return {RunStatus::TripLimit};
  case Status::TapeFull:
    return {RunStatus::TapeFull, context.tapeNeeded};
  case Status::Cancelled:
    return {RunStatus::Cancelled};
  case Status::DeviceError:
    throw Error("the device failed during the call");
  }
  reportBug("a program returned a status that does not exist");
}

RunStatus Executable::Impl::runOnHost(const BoundArguments &arguments,
                                      std::span<Array> results,
                                      Scratch &scratch,
                                      const MaybeToken &token) {
  llvm::SmallVector<void *, 16> outputs;
  for (Array &result : results)
    outputs.push_back(result.mutableData());
  const CallSizes &sizes = scratch.sizes;
  return run(arguments.getPointers().data(), outputs.data(),
             scratch.reserve(sizes.workspaceBytes), sizes.extents.data(),
             sizes.tapeCapacity, token);
}

RunStatus Executable::Impl::runOnDevice(const BoundArguments &arguments,
                                        std::span<Array> results,
                                        Scratch &scratch,
                                        const MaybeToken &token) {
  // One block holds the arguments, then the results, then the workspace.
  llvm::SmallVector<size_t, 32> bytes(arguments.getBytes());
  for (const Array &result : results)
    bytes.push_back(result.bytes());
  const CallSizes &sizes = scratch.sizes;
  size_t total = sizes.workspaceBytes;
  for (size_t size : bytes)
    total += llvm::alignTo(size, kWorkspaceAlignment);
  std::byte *next = scratch.reserve(total);
  llvm::SmallVector<void *, 32> buffers;
  for (size_t size : bytes)
    buffers.push_back(
        std::exchange(next, next + llvm::alignTo(size, kWorkspaceAlignment)));

  for (auto [i, data] : llvm::enumerate(arguments.getPointers())) {
    if (bytes[i] != 0)
      throwIfError(memory.upload(buffers[i], data, bytes[i]));
  }
  void *const *outputs = buffers.data() + argumentTypes.size();
  RunStatus status = run(buffers.data(), outputs, next, sizes.extents.data(),
                         sizes.tapeCapacity, token);
  for (auto [i, result] : llvm::enumerate(results)) {
    if (status.code == RunStatus::Ok && result.bytes() != 0)
      throwIfError(
          memory.download(result.mutableData(), outputs[i], result.bytes()));
  }
  return status;
}

void Executable::Impl::rememberTapeCapacity(int64_t capacity) {
  int64_t known = tapeCapacity.load();
  while (known < capacity &&
         !tapeCapacity.compare_exchange_weak(known, capacity))
    ;
}

void Executable::Impl::runToTheEnd(
    const BoundArguments &arguments,
    llvm::function_ref<RunStatus(Scratch &)> attempt) {
  ScratchPool::Lease scratch = scratches.lease();
  CallSizes &sizes = scratch->sizes;
  // Only a call that succeeds raises the capacity for later ones, so a runaway
  // loop does not leave them asking for more memory than there is.
  int64_t capacity = tapeCapacity.load(), needed = 1;
  llvm::ArrayRef<int64_t> extents = arguments.getExtents();
  while (true) {
    if (sizes.tapeCapacity != capacity ||
        llvm::ArrayRef(sizes.extents) != extents) {
      // Room to spare must not be what breaks the limit.
      capacity = tapesFit(extents, capacity) ? capacity : needed;
      sizes = computeSizes(extents, capacity);
    }
    RunStatus status = attempt(*scratch);
    if (status.code == RunStatus::Ok)
      return rememberTapeCapacity(capacity);
    if (status.code == RunStatus::TripLimit)
      throw Error("a while loop still had work to do after its max_trips");
    if (status.code == RunStatus::Cancelled)
      throw Cancelled();
    if (status.tapeNeeded <= capacity)
      reportBug("a program asked for a tape that it already had");
    // Doubling bounds the reruns when the trip counts creep up.
    needed = status.tapeNeeded;
    capacity = std::max(needed, 2 * capacity);
  }
}

void Executable::Impl::call(const BoundArguments &arguments,
                            std::span<Array> results, const MaybeToken &token) {
  runToTheEnd(arguments, [&](Scratch &scratch) {
    for (auto [result, type] : llvm::zip(results, scratch.sizes.resultTypes))
      result = Array::uninitialized(type);
    return memory.isHost() ? runOnHost(arguments, results, scratch, token)
                           : runOnDevice(arguments, results, scratch, token);
  });
}

static std::string placeOf(const Target &target) {
  return target.device() ? text("GPU ", *target.device()) : "the host";
}

std::vector<DeviceArray>
Executable::Impl::callOnDevice(const std::vector<DeviceArray> &given,
                               const MaybeToken &token, void *stream) {
  // Binding checks an array's type, and never follows its address.
  std::vector<Array> addresses;
  for (const DeviceArray &argument : given) {
    if (argument.target().device() != target.device())
      throw Error(text("argument ", addresses.size(), " is on ",
                       placeOf(argument.target()), ", but the program runs on ",
                       placeOf(target)));
    argument.followLender(stream);
    addresses.push_back(Array::borrow(argument.data(), argument.type()));
  }
  std::vector<Argument> views(addresses.begin(), addresses.end());
  BoundArguments arguments(argumentTypes, views);

  std::vector<DeviceArray> results;
  runToTheEnd(arguments, [&](Scratch &scratch) {
    const CallSizes &sizes = scratch.sizes;
    llvm::SmallVector<void *, 16> outputs;
    results.clear();
    for (const Type &type : sizes.resultTypes) {
      results.push_back(DeviceArray::allocate(target, type, stream));
      outputs.push_back(const_cast<void *>(results.back().data()));
    }
    // Calls on several streams may share this workspace: the device orders
    // them.
    return run(arguments.getPointers().data(), outputs.data(),
               scratch.reserve(sizes.workspaceBytes), sizes.extents.data(),
               sizes.tapeCapacity, token,
               stream ? std::optional(stream) : std::nullopt);
  });
  return results;
}

void Executable::call(std::span<const Argument> arguments,
                      std::span<Array> results) const {
  if (results.size() != resultTypes().size())
    throw Error(text("the function has ",
                     counted(resultTypes().size(), "result"),
                     ", but the call asks for ", results.size()));
  // An argument may be one of `results`, so those are replaced last.
  llvm::SmallVector<Array, 8> fresh(results.size());
  state->call(BoundArguments(argumentTypes(), arguments), fresh, cancelToken);
  std::ranges::move(fresh, results.begin());
}

std::vector<Array> Executable::call(const std::vector<Array> &arguments) const {
  llvm::SmallVector<Argument, 16> views(arguments.begin(), arguments.end());
  std::vector<Array> results(resultTypes().size());
  state->call(BoundArguments(argumentTypes(), views), results, cancelToken);
  return results;
}

std::vector<DeviceArray>
Executable::callOnDevice(const std::vector<DeviceArray> &arguments) const {
  return state->callOnDevice(arguments, cancelToken, /*stream=*/nullptr);
}

std::vector<DeviceArray>
Executable::callOnStream(const std::vector<DeviceArray> &arguments,
                         void *stream) const {
  return state->callOnDevice(arguments, cancelToken,
                             target().device() ? nameStream(stream) : nullptr);
}

Executable Executable::withCancelToken(CancelToken token) const {
  Executable copy = *this;
  copy.cancelToken = std::move(token);
  return copy;
}

bool Executable::hasWhileLoop() const { return state->hasWhileLoop; }

const Target &Executable::target() const { return state->target; }

const std::vector<Type> &Executable::argumentTypes() const {
  return state->argumentTypes;
}

const std::vector<Type> &Executable::resultTypes() const {
  return state->resultTypes;
}

std::string Executable::assembly() const {
  return valueOrThrow(state->program->getAssembly());
}

std::vector<int64_t>
Executable::extentsOf(const std::vector<Array> &arguments) const {
  std::vector<Argument> views(arguments.begin(), arguments.end());
  BoundArguments bound(argumentTypes(), views);
  throwIfError(state->signature.checkExtents(bound.getExtents()));
  return bound.getExtents().vec();
}

std::vector<Type> Executable::resultTypesFor(std::span<const int64_t> extents,
                                             int64_t tapeCapacity) const {
  return state->computeSizes({extents.data(), extents.size()}, tapeCapacity)
      .resultTypes;
}

size_t Executable::workspaceBytes(std::span<const int64_t> extents,
                                  int64_t tapeCapacity) const {
  return state->workspaceBytes({extents.data(), extents.size()}, tapeCapacity);
}

int64_t Executable::tapeCapacity() const { return state->tapeCapacity.load(); }

RunStatus Executable::run(const Buffers &buffers) const {
  if (buffers.arguments.size() != argumentTypes().size() ||
      buffers.results.size() != resultTypes().size())
    throw Error(text("expected ", counted(argumentTypes().size(), "argument"),
                     " and ", counted(resultTypes().size(), "result"),
                     ", but got ", buffers.arguments.size(), " and ",
                     buffers.results.size()));
  size_t needed = workspaceBytes(buffers.extents, buffers.tapeCapacity);
  if (buffers.workspace.size() < needed)
    throw Error(text("expected a workspace of ", counted(needed, "byte"),
                     ", but got ", buffers.workspace.size()));
  void *workspace = buffers.workspace.data();
  if (needed != 0 &&
      !llvm::isAddrAligned(llvm::Align(kWorkspaceAlignment), workspace))
    throw Error(text("the workspace must start at a multiple of ",
                     kWorkspaceAlignment, ", but is at ", workspace));
  return state->run(buffers.arguments.data(), buffers.results.data(), workspace,
                    buffers.extents.data(), buffers.tapeCapacity, cancelToken,
                    buffers.stream);
}

static Executable compileIn(CompilerContext &context, const Function &function,
                            const Target &target) {
  mlir::OwningOpRef<mlir::ModuleOp> module = context.loadWhole(function);
  auto signature = mlir::hop::Signature::get(onlyFunction(*module));
  if (failed(signature))
    throw Error(context.takeErrors());

  bool hasWhileLoop = false;
  module->walk([&](mlir::hop::WhileLoopOp) { hasWhileLoop = true; });

  std::scoped_lock lock(target.impl().compiling);
  auto program = target.impl().backend->compile(*module);
  context.throwUnlessCompiled(program);
  return Executable(std::make_shared<Executable::Impl>(
      function, target, std::move(*signature), hasWhileLoop,
      std::move(*program)));
}

Executable compile(const Function &function, const Target &target) {
  CompilerContext context;
  return compileIn(context, function, target);
}

std::string explain(const Function &function, const Target &target) {
  CompilerContext context;
  mlir::hop::Explanation explanation(context);
  compileIn(context, function, target);
  if (target.name() == "interp")
    return "The interpreter runs the program as it is written.\n";
  std::string loops = explanation.str();
  if (loops.empty())
    return "The compiled program has no loop.\n";
  return text("An instance of a loop runs on ",
              target.name() == "cuda" ? "the threads of its scope"
                                      : "one thread",
              ".\n\n", loops);
}

} // namespace hop
