//===- SimulatorTest.cpp - Faulty kernels that must be caught -------------===//

#include "backends/cuda/KernelModule.h"
#include "lib/pipeline/Registration.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Parser/Parser.h"
#include "test/support/CudaDriver.h"
#include "test/support/Setting.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <cstring>

namespace mlir::hop::cuda {
namespace {

using ::hop::test::Setting;
using testing::HasSubstr;

/// The start of a kernel. `%mine` and `%mirror` point at the floats of threads
/// t and 63 - t in shared memory, and `%out` at thread t's in the result.
constexpr StringLiteral kPrologue = R"(
llvm.mlir.global external @shared() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<0 x i8>
llvm.func @kernel(%result: !llvm.ptr) attributes {nvvm.kernel} {
  %id = gpu.thread_id x
  %t = arith.index_cast %id : index to i32
  %x = arith.sitofp %t : i32 to f32
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %c63 = arith.constant 63 : i32
  %low = arith.cmpi slt, %t, %c1 : i32
  %other = arith.subi %c63, %t : i32
  %shared = llvm.mlir.addressof @shared : !llvm.ptr<3>
  %mine = llvm.getelementptr %shared[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
  %mirror = llvm.getelementptr %shared[%other] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
  %out = llvm.getelementptr %result[%t] : (!llvm.ptr, i32) -> !llvm.ptr, f32
)";
const std::string kPut = "llvm.store %x, %mine : f32, !llvm.ptr<3>\n";
const std::string kGet = "%y = llvm.load %mirror : !llvm.ptr<3> -> f32\n";
const std::string kWrite = "llvm.store %y, %out : f32, !llvm.ptr\n";
const std::string kBarrier = "gpu.barrier\n";
const std::string kShuffle =
    "%y, %valid = gpu.shuffle xor %x, %c1, %c32 : f32\n";

class Simulator : public testing::Test {
protected:
  /// Runs a kernel, and returns its error or the empty string.
  std::string run(const std::string &body) {
    DialectRegistry registry;
    registerHopDialects(registry);
    registry.insert<gpu::GPUDialect, LLVM::LLVMDialect, NVVM::NVVMDialect,
                    scf::SCFDialect>();
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    auto module = parseSourceString<ModuleOp>(
        kPrologue.str() + body + "llvm.return }", &context);
    if (!module)
      return "the kernel does not parse";
    FailureOr<DeviceCode> code = compileKernels(*module, 75);
    if (failed(code))
      return "the kernel does not compile";
    auto kernels = KernelModule::load(*device, *code, info);
    return toString(kernels ? launch(**kernels) : kernels.takeError());
  }

  llvm::Error launch(const KernelModule &kernels) {
    void *buffer = cantFail(device->allocate(sizeof(result)));
    uint64_t parameter = toDevicePointer(buffer);
    const Driver &driver = device->getDriver();
    llvm::Error error = device->withStream([&](const Stream &stream) {
      if (llvm::Error refused = kernels.launch(0, blocks, &parameter, stream))
        return refused;
      return driver.check(driver.cuStreamSynchronize(stream.handle), "run");
    });
    cantFail(device->download(result.data(), buffer, sizeof(result)));
    device->release(buffer);
    return error;
  }

  Setting driverPath{"HOP_CUDA_DRIVER", ::hop::test::simulatorPath().c_str()};
  std::unique_ptr<Device> device = cantFail(Device::open(0));
  KernelInfo info{.name = "kernel",
                  .blockThreads = 64,
                  .sharedBytes = 256,
                  .parameterCount = 1};
  unsigned blocks = 1;
  std::array<float, 64> result{};
};

TEST_F(Simulator, PassesDataThroughABarrier) {
  ASSERT_EQ(run(kPut + kBarrier + kGet + kWrite), "");
  for (int t = 0; t < 64; ++t)
    EXPECT_EQ(result[t], 63 - t);
}

TEST_F(Simulator, Shuffles) {
  ASSERT_EQ(run(kShuffle + kWrite), "");
  for (int t = 0; t < 64; ++t)
    EXPECT_EQ(result[t], t ^ 1);
}

TEST_F(Simulator, PoisonsMemoryThatNothingWrote) {
  ASSERT_EQ(run(kGet + kWrite), "");
  EXPECT_TRUE(std::isnan(result[5]));
}

TEST_F(Simulator, CatchesAMissingBarrierBeforeARead) {
  EXPECT_THAT(run(kPut + kGet + kWrite), HasSubstr("is in a race"));
}

TEST_F(Simulator, CatchesAMissingBarrierBeforeAnOverwrite) {
  std::string overwrite = "llvm.store %y, %mine : f32, !llvm.ptr<3>\n";
  EXPECT_THAT(run(kPut + kBarrier + kGet + overwrite),
              HasSubstr("is in a race"));
  EXPECT_EQ(run(kPut + kBarrier + kGet + kBarrier + overwrite), "");
}

TEST_F(Simulator, CatchesARaceBetweenBlocks) {
  blocks = 2;
  EXPECT_THAT(run(kShuffle + kWrite), HasSubstr("another block wrote"));
}

TEST_F(Simulator, CatchesABarrierThatSomeThreadsSkip) {
  EXPECT_THAT(run("scf.if %low { gpu.barrier }\n"),
              HasSubstr("deadlock: 1 threads wait at a barrier"));
}

TEST_F(Simulator, CatchesADeadlockOfAShuffleAndABarrier) {
  EXPECT_THAT(
      run("scf.if %low {" + kShuffle + kWrite + "}\n" + kBarrier),
      HasSubstr("deadlock: 63 threads wait at a barrier, 1 at a shuffle"));
}

TEST_F(Simulator, CatchesDivergentBarriers) {
  EXPECT_THAT(run("scf.if %low {" + kBarrier + kPut + "} else {" + kGet +
                  kBarrier + kWrite + "}\n"),
              HasSubstr("has diverged"));
}

TEST_F(Simulator, CatchesAnEndlessPoll) {
  EXPECT_THAT(run(R"(scf.while : () -> () {
                       %flag = llvm.load volatile %out : !llvm.ptr -> i32
                       %again = arith.cmpi ne, %flag, %c1 : i32
                       scf.condition(%again)
                     } do { scf.yield }
                  )"),
              HasSubstr("without end"));
}

TEST_F(Simulator, CatchesAccessesOutOfBounds) {
  info.sharedBytes = 252;
  EXPECT_THAT(run(kPut),
              HasSubstr("out of bounds, to byte 252 of shared memory"));
  info.blockThreads = 96;
  EXPECT_THAT(run(kShuffle + kWrite), HasSubstr("out of bounds"));
}

TEST_F(Simulator, HasTheLimitsOfAGpu) {
  info.blockThreads = kMaxBlockThreads + 1;
  EXPECT_THAT(run(""), HasSubstr("cannot have 1025 threads"));
  info.blockThreads = kMaxBlockThreads;
  info.sharedBytes = kMaxSharedBytes + 1;
  EXPECT_THAT(run(""), HasSubstr("bytes of shared memory"));
  info.sharedBytes = kMaxSharedBytes;
  EXPECT_EQ(run(""), "");
  blocks = 0;
  EXPECT_THAT(run(""), HasSubstr("cannot have 0 blocks"));
}

TEST_F(Simulator, KeepsDeviceMemoryFromTheHost) {
  auto *block = static_cast<volatile char *>(cantFail(device->allocate(1)));
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(*block = 0, "");
}

TEST_F(Simulator, RunsOutOfMemory) {
  EXPECT_THAT(
      toString(device->allocate(size_t(1) << 45).takeError()),
      HasSubstr(
          "cannot allocate 35184372088832 bytes on the GPU: out of memory"));
}

TEST_F(Simulator, StandsInForDevicesThatHopRefuses) {
  EXPECT_EQ(toString(Device::open(3).takeError()),
            "there is no CUDA device 3: this machine has 1");
  Setting old("HOP_SIMULATOR_SM", "70");
  EXPECT_EQ(toString(Device::open(0).takeError()),
            "CUDA device 0 is sm_70, but Hop needs sm_75 or later");
}

/// Loads `code` through a driver that, like NVIDIA's, takes PTX alone.
std::string loadOnARealDriver(const DeviceCode &code) {
  Driver driver = cantFail(Driver::load());
  driver.offerBitcode = nullptr;
  driver.cuModuleLoadDataEx = [](ModuleHandle *, const void *, unsigned count,
                                 JitOption *options, void **values) {
    for (unsigned i = 0; i < count; ++i)
      if (options[i] == kJitErrorLogBuffer)
        std::strcpy(static_cast<char *>(values[i]), "line 1: nonsense\n");
    return kErrorInvalidPtx;
  };
  std::unique_ptr<Device> device = cantFail(Device::open(driver, 0));
  return toString(KernelModule::load(*device, code, {}).takeError());
}

TEST_F(Simulator, StandsInForADriverThatCannotLoadThePtx) {
  DeviceCode code;
  EXPECT_THAT(loadOnARealDriver(code),
              testing::EndsWith("(CUDA error 218)\nline 1: nonsense"));
  code.missingFunction = "sinf";
  EXPECT_THAT(loadOnARealDriver(code),
              HasSubstr("sinf needs NVIDIA's libdevice"));
}

TEST(CudaDriver, SaysThatItIsMissing) {
  Setting path("HOP_CUDA_DRIVER", "libabsent.so");
  EXPECT_THAT(
      toString(Device::open(0).takeError()),
      HasSubstr("needs NVIDIA's driver, which did not load: libabsent.so"));
}

TEST(CudaDriver, RefusesAnotherLibrary) {
  Setting path("HOP_CUDA_DRIVER", "libm.so.6");
  EXPECT_THAT(toString(Device::open(0).takeError()),
              HasSubstr("libm.so.6 has no cuInit"));
}

} // namespace
} // namespace mlir::hop::cuda
