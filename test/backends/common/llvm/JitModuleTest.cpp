//===- JitModuleTest.cpp - Lowering, compiling and loading ----------------===//

#include "backends/common/llvm/JitModule.h"
#include "backends/common/Registration.h"
#include "backends/common/llvm/LowerToLLVM.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Parser/Parser.h"
#include "test/support/Setting.h"
#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

#include <cmath>

namespace mlir::hop {
namespace {

llvm::Expected<std::unique_ptr<JitModule>>
compile(StringRef text, const HostTarget &host = cantFail(HostTarget::detect()),
        ArrayRef<JitModule::Import> imports = {}) {
  DialectRegistry registry;
  registerHopDialects(registry);
  registry.insert<LLVM::LLVMDialect, scf::SCFDialect, vector::VectorDialect>();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  auto module = parseSourceString<ModuleOp>(text, &context);
  PassManager passes(&context);
  buildLowerToLLVMPipeline(passes);
  if (!module || failed(passes.run(*module)))
    return llvm::createStringError("cannot lower the test's module");
  return JitModule::compile(*module, host, imports);
}

llvm::Expected<HostTarget> detectWith(const char *cpu) {
  ::hop::test::Setting setting("HOP_CPU", cpu);
  return HostTarget::detect();
}

/// Sums log1p(x[i]) + i + ceil(n / 3) over the first n elements.
constexpr StringLiteral kSum = R"(
func.func @sum(%x: !llvm.ptr, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %zeros = arith.constant dense<0.0> : vector<16xf32>
  %lanes = vector.step : vector<16xindex>
  %ends = vector.broadcast %n : index to vector<16xindex>
  %third = arith.ceildivsi %n, %c3 : index
  %thirds = vector.broadcast %third : index to vector<16xindex>
  %sums = scf.for %i = %c0 to %n step %c16 iter_args(%acc = %zeros) -> vector<16xf32> {
    %starts = vector.broadcast %i : index to vector<16xindex>
    %at = arith.addi %starts, %lanes : vector<16xindex>
    %mask = arith.cmpi slt, %at, %ends : vector<16xindex>
    %offset = arith.index_cast %i : index to i64
    %p = llvm.getelementptr %x[%offset] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %v = llvm.intr.masked.load %p, %mask, %zeros {alignment = 4 : i32}
        : (!llvm.ptr, vector<16xi1>, vector<16xf32>) -> vector<16xf32>
    %log = math.log1p %v : vector<16xf32>
    %extra = arith.addi %at, %thirds : vector<16xindex>
    %narrow = arith.index_cast %extra : vector<16xindex> to vector<16xi32>
    %real = arith.sitofp %narrow : vector<16xi32> to vector<16xf32>
    %term = arith.addf %log, %real : vector<16xf32>
    %kept = arith.select %mask, %term, %zeros : vector<16xi1>, vector<16xf32>
    %next = arith.addf %acc, %kept : vector<16xf32>
    scf.yield %next : vector<16xf32>
  }
  %sum = vector.reduction <add>, %sums : vector<16xf32> into f32
  return %sum : f32
})";

void expectRightSum(const JitModule &jit) {
  std::vector<float> x(21, 1);
  auto sum = cantFail(jit.lookup<float (*)(const float *, int64_t)>("sum"));
  EXPECT_NEAR(sum(x.data(), 21), 21 * (std::log(2) + 10 + 7), 1e-3);
}

TEST(JitModule, RunsLoopsVectorsAndLibm) {
  expectRightSum(*cantFail(compile(kSum)));
}

TEST(JitModule, CallsImports) {
  int (*twice)(int) = [](int x) { return 2 * x; };
  auto jit = cantFail(compile(R"(
      func.func private @twice(i32) -> i32
      func.func @main(%x: i32) -> i32 {
        %y = call @twice(%x) : (i32) -> i32
        return %y : i32
      })",
                              cantFail(HostTarget::detect()),
                              {{"twice", reinterpret_cast<void *>(twice)}}));
  EXPECT_EQ(cantFail(jit->lookup<int (*)(int)>("main"))(21), 42);
  auto missing = jit->lookup<void *>("absent");
  ASSERT_FALSE(missing);
  EXPECT_NE(toString(missing.takeError()).find("absent"), std::string::npos);
}

TEST(JitModule, LinksThePartsThatThreadsCompile) {
  // Two functions, each long enough for a part, that read one constant.
  auto addOnes = [](StringRef first) {
    std::string text =
        llvm::formatv("%at = llvm.mlir.addressof @one : !llvm.ptr\n"
                      "%one = llvm.load %at : !llvm.ptr -> i32\n"
                      "%v0 = {0}\n",
                      first);
    for (int i : llvm::seq(2000))
      text += llvm::formatv("%v{0} = llvm.add %v{1}, %one : i32\n", i + 1, i);
    return text + "llvm.return %v2000 : i32 }\n";
  };
  ::hop::test::Setting threads("HOP_NUM_THREADS", "2");
  auto jit = cantFail(compile(
      "llvm.mlir.global private constant @one(1 : i32) : i32\n"
      "llvm.func internal @inner(%x: i32) -> i32 {" +
      addOnes("llvm.add %x, %x : i32") + "llvm.func @outer(%x: i32) -> i32 {" +
      addOnes("llvm.call @inner(%x) : (i32) -> i32")));
  EXPECT_EQ(jit->getObjects().size(), 2U);
  EXPECT_EQ(cantFail(jit->lookup<int (*)(int)>("outer"))(3), 4006);
}

// SROA joins the parts of %buffer before the first has been computed, and would
// split the block between the two at the store to %either.
TEST(JitModule, JoinsVectorsThatAreStoredLastFirst) {
  auto jit = cantFail(compile(R"(
    !part = vector<2xf64>
    llvm.func @powers(%data: !llvm.ptr, %isFirst: i1) {
      %one = llvm.mlir.constant(1) : i64
      %a = llvm.alloca %one x !part : (i64) -> !llvm.ptr
      %b = llvm.alloca %one x !part : (i64) -> !llvm.ptr
      %buffer = llvm.alloca %one x vector<6xf64> : (i64) -> !llvm.ptr
      %third = llvm.getelementptr %buffer[4] : (!llvm.ptr) -> !llvm.ptr, f64
      %second = llvm.getelementptr %buffer[2] : (!llvm.ptr) -> !llvm.ptr, f64
      %x = llvm.load %data {alignment = 8} : !llvm.ptr -> !part
      llvm.store %x, %third : !part, !llvm.ptr
      llvm.store %x, %second : !part, !llvm.ptr
      llvm.store %x, %a : !part, !llvm.ptr
      %square = llvm.fmul %x, %x : !part
      %either = llvm.select %isFirst, %a, %b : i1, !llvm.ptr
      llvm.store %square, %either : !part, !llvm.ptr
      %y = llvm.load %a : !llvm.ptr -> !part
      %product = llvm.fmul %y, %x : !part
      llvm.store %product, %buffer : !part, !llvm.ptr
      %all = llvm.load %buffer : !llvm.ptr -> vector<6xf64>
      llvm.store %all, %data {alignment = 8} : vector<6xf64>, !llvm.ptr
      llvm.return
    })"));
  std::vector<double> data{2, 3, 0, 0, 0, 0};
  cantFail(jit->lookup<void (*)(double *, bool)>("powers"))(data.data(), true);
  EXPECT_EQ(data, (std::vector<double>{8, 27, 2, 3, 2, 3}));
}

TEST(HostTarget, RefusesAnUnknownCpu) {
  llvm::Expected<HostTarget> host = detectWith("abacus");
  ASSERT_FALSE(host);
  EXPECT_TRUE(toString(host.takeError()).starts_with("HOP_CPU is 'abacus'"));
}

#ifdef __x86_64__
TEST(HostTarget, FollowsHopCpu) {
  HostTarget host = cantFail(detectWith("x86-64"));
  EXPECT_EQ(host.vectorBytes, 16);
  auto jit = cantFail(compile(kSum, host));
  expectRightSum(*jit);
  EXPECT_EQ(cantFail(jit->getAssembly()).find("%ymm"), std::string::npos);
}

TEST(JitModule, KeepsWideVectorsOnACpuThatPrefersNarrowOnes) {
  HostTarget host{.cpu = "skylake-avx512", .features = "", .vectorBytes = 64};
  auto jit = cantFail(compile(kSum, host));
  EXPECT_NE(cantFail(jit->getAssembly()).find("vaddps\t%zmm"),
            std::string::npos);
}
#endif

} // namespace
} // namespace mlir::hop
