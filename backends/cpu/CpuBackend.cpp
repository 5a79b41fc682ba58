//===- CpuBackend.cpp - Compiles for the host -----------------------------===//

#include "backends/cpu/CpuBackend.h"
#include "backends/common/HostMemory.h"
#include "backends/common/Refusal.h"
#include "backends/common/codegen/Lowering.h"
#include "backends/common/llvm/LowerToLLVM.h"
#include "backends/cpu/CpuEmitter.h"
#include "backends/cpu/CpuProgram.h"
#include "backends/cpu/Passes.h"
#include "dialects/hop/KnownElements.h"
#include "lib/analysis/Cost.h"
#include "lib/schedule/Passes.h"
#include "lib/transforms/Passes.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/Passes.h"
#include "runtime/OpenMp.h"
#include "runtime/ThreadPool.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::hop {
namespace {

std::string countThreads(unsigned threads) {
  return std::to_string(threads) + (threads == 1 ? " thread" : " threads");
}

class CpuBackend : public Backend {
public:
  CpuBackend(HostTarget host, unsigned threads, ThreadPool::Runner runner)
      : host(std::move(host)), pool(threads, runner) {}

  FailureOr<std::unique_ptr<Program>> compile(ModuleOp module) override;
  Memory &getMemory() override { return memory; }
  std::string explain(StringRef loops) const override {
    return explainInstances(loops, "one thread");
  }

private:
  std::string describeSetUp() const override {
    return host.describe() + " and " + countThreads(pool.getNumThreads());
  }
  llvm::Expected<std::unique_ptr<Program>>
  deserialize(StringRef bytes) override {
    return CpuProgram::deserialize(bytes, host, pool);
  }

  HostTarget host;
  ThreadPool pool;
  HostMemory memory;
};

} // namespace

void buildCpuPipeline(OpPassManager &passes, const HostTarget &host,
                      int64_t threads, ArrayRef<int64_t> stateArguments) {
  // Below this many element operations, waking a thread costs more than it
  // saves.
  constexpr int64_t kLeastSharedWork = 1'000'000;

  passes.addPass(createChunkScansPass(
      {.lanes = threads * host.vectorBytes / 4, .inPlace = true}));
  addPartitionPhases(passes);
  passes.addPass(createScheduleRowsPass({.vectorBytes = host.vectorBytes}));
  passes.addPass(createUnstackOutputsPass());
  // Instances come before fission, so that each thread batches its own rows in
  // its own cache, and no thread waits for another until the loop ends.
  passes.addPass(createSplitInstancesPass(
      {.workers = threads, .minWork = kLeastSharedWork}));
  passes.addPass(createFissionPass({.chunkBytes = host.l2Bytes / 2}));
  passes.addPass(createCompensateSumsPass());
  passes.addPass(createJamScansPass());
  passes.addPass(createSkewScansPass(
      {.vectorBytes = host.vectorBytes, .sharesStages = threads > 1}));
  passes.addPass(createChannelsLastPass({host.vectorBytes}));
  passes.addPass(createFuseMultiplyAddsPass());
  passes.addPass(createFusePass());
  passes.addPass(createFusePiecesPass());
  passes.addPass(createFuseProductEpiloguesPass());
  passes.addPass(createPackWeightsPass(
      {host.vectorBytes, host.vectorRegisters, host.pairsBf16}));
  passes.addPass(createCSEPass());
  passes.addPass(createPackConstantsPass());
  addBufferPhases(passes, {.localBytes = kRegisterBufferBytes},
                  {.rotateCarries = true,
                   .stateArguments = llvm::to_vector(stateArguments)});
}

/// Gives the functions of CallContext.h in the LLVM dialect; or null, after a
/// diagnostic. `module` is used up.
static OwningOpRef<ModuleOp>
lowerForCpu(ModuleOp module, const HostTarget &host, int64_t threads,
            ArrayRef<int64_t> stateArguments = {}) {
  if (failed(runPasses(module, [&](OpPassManager &passes) {
        buildCpuPipeline(passes, host, threads, stateArguments);
      })))
    return nullptr;
  OwningOpRef<ModuleOp> code =
      emitCpuCode(*module.getOps<func::FuncOp>().begin(), host, threads);
  // Emitted code is long, and LLVM verifies what becomes of it.
  auto lower = [&](OpPassManager &passes) {
    buildLowerToLLVMPipeline(passes, /*mathPrefix=*/"", host.convertsHalves);
  };
  if (!code || failed(verify(*code)) ||
      failed(runPasses(*code, lower, /*verifyEach=*/false)))
    return nullptr;
  return code;
}

FailureOr<std::unique_ptr<Program>> CpuBackend::compile(ModuleOp module) {
  func::FuncOp function = *module.getOps<func::FuncOp>().begin();
  unsigned numArguments = function.getNumArguments();
  OwningOpRef<ModuleOp> code = lowerForCpu(module, host, pool.getNumThreads());
  if (!code)
    return failure();
  auto program = std::make_unique<CpuProgram>(pool, numArguments);
  for (unsigned added : llvm::seq(numArguments, function.getNumArguments()))
    program->addWeights(getKnownElements(function, added));
  if (llvm::Error error = program->load(*code, host))
    return module.emitError(llvm::toString(std::move(error)));
  return std::unique_ptr<Program>(std::move(program));
}

FailureOr<LibrarySpec> lowerCpuLibrary(ModuleOp module,
                                       const ::hop::LibraryOptions &options) {
  constexpr unsigned kMostThreads = 1024;
  if (!options.gpu.empty() || options.allowTf32)
    return refuse(module, "a GPU and TF32 are for the cuda target, not cpu");
  if (options.threads < 1 || options.threads > kMostThreads)
    return refuse(module, "a library is built for 1 to " + Twine(kMostThreads) +
                              " threads, not " + Twine(options.threads));
  auto host = chooseHost(options, /*otherwise=*/"native");
  if (!host)
    return refuse(module, toString(host.takeError()));
  func::FuncOp function = *module.getOps<func::FuncOp>().begin();
  LibrarySpec spec{
      .code = lowerForCpu(
          module, *host, options.threads,
          getStateArguments(options.states, function.getNumResults())),
      .host = *host,
      .summary = llvm::formatv("{0}, the CPU {1} and {2}.", host->triple.str(),
                               host->cpu, countThreads(options.threads)),
      .libraries = {"-lm"}};
  if (!spec.code)
    return failure();
  describePlannedProgram(module, spec);
  if (options.threads == 1)
    return spec;
  spec.runtime = getThreadsRuntime(*host);
  if (spec.runtime.empty()) {
    spec.summary += "\n   It starts none itself: set context.parallel_for.";
  } else {
    spec.parallelFor = "hopRunOnSharedThreads";
    spec.libraries.push_back("-pthread");
  }
  return spec;
}

llvm::Expected<std::unique_ptr<Backend>> createCpuBackend(unsigned threads,
                                                          bool openMp) {
  llvm::Expected<HostTarget> host = HostTarget::detect();
  if (!host)
    return host.takeError();
  return std::make_unique<CpuBackend>(std::move(*host), threads,
                                      openMp ? findOpenMpRunner() : nullptr);
}

} // namespace mlir::hop
