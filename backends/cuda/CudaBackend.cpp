//===- CudaBackend.cpp - The back end for NVIDIA's GPUs -------------------===//

#include "backends/cuda/CudaBackend.h"
#include "backends/Refusal.h"
#include "backends/codegen/Lowering.h"
#include "backends/cuda/CudaEmitter.h"
#include "backends/cuda/CudaProgram.h"
#include "backends/cuda/Passes.h"
#include "backends/llvm/LowerToLLVM.h"
#include "lib/decompose/Passes.h"
#include "lib/fission/Passes.h"
#include "lib/schedule/Passes.h"

namespace mlir::hop {
namespace {

using namespace cuda;

LogicalResult checkParameters(ArrayRef<KernelInfo> kernels, Location loc) {
  constexpr int64_t kMostParameters = kMaxParameterBytes / sizeof(int64_t);
  for (const KernelInfo &kernel : kernels)
    if (kernel.parameterCount > kMostParameters)
      return emitRefusal(loc)
             << "a CUDA kernel takes at most " << kMostParameters
             << " arrays and extents, but one loop or expression uses "
             << kernel.parameterCount << "; stack some of them into one array";
  return success();
}

class CudaBackend : public Backend {
public:
  explicit CudaBackend(std::unique_ptr<Device> device)
      : device(std::move(device)) {}

  FailureOr<std::unique_ptr<Program>> compile(ModuleOp module) override {
    if (failed(runPasses(module, [&](auto &passes) { addPhases(passes); })))
      return failure();
    func::FuncOp function = *module.getOps<func::FuncOp>().begin();
    OwningOpRef<ModuleOp> kernels = ModuleOp::create(function.getLoc());
    CudaEmitter emitter(function, *kernels, device->getMultiprocessors());
    OwningOpRef<ModuleOp> host = emitter.run();
    if (!host ||
        failed(checkParameters(emitter.getKernels(), function.getLoc())) ||
        failed(runPasses(
            *host, [](auto &passes) { buildLowerToLLVMPipeline(passes); })))
      return failure();
    FailureOr<DeviceCode> code =
        compileKernels(*kernels, device->getComputeCapability());
    if (failed(code))
      return failure();

    auto program =
        loadProgram(*device, {*host, std::move(*code), emitter.getKernels(),
                              emitter.getConstants()});
    if (!program)
      return emitRefusal(function.getLoc()) << toString(program.takeError());
    return std::move(*program);
  }

  Memory &getMemory() override { return *device; }

private:
  void addPhases(OpPassManager &passes) const {
    addPartitionPhases(passes);
    // Fission comes first, so that the products it moves out get a whole grid.
    passes.addPass(createFissionPass());
    SplitInstancesPassOptions split{.workers = device->getMultiprocessors(),
                                    .wrapAll = true};
    passes.addPass(createSplitInstancesPass(split));
    // Gathers and scatters become loops, which must be in instances too.
    passes.addPass(createDecomposePass());
    passes.addPass(createSplitInstancesPass(split));
    passes.addPass(createFusePass());
    addBufferPhases(passes, {.localBytes = kMaxSharedBytes,
                             .localBudget = kMaxSharedBytes,
                             .localsInInstancesOnly = true});
    passes.addPass(createPlaceBarriersPass());
  }

  std::unique_ptr<Device> device;
};

} // namespace

llvm::Expected<std::unique_ptr<Backend>> createCudaBackend(int device) {
  llvm::Expected<std::unique_ptr<Device>> opened = Device::open(device);
  if (!opened)
    return opened.takeError();
  return std::make_unique<CudaBackend>(std::move(*opened));
}

} // namespace mlir::hop
