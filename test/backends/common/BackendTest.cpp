//===- BackendTest.cpp - Saving programs, and loading them again ----------===//

#include "backends/common/Fields.h"
#include "backends/cpu/CpuBackend.h"
#include "backends/cuda/CudaBackend.h"
#include "backends/interpreter/Interpreter.h"
#include "dialects/hop/KnownElements.h"
#include "test/support/CudaDriver.h"
#include "test/support/ParsedModule.h"
#include "test/support/Setting.h"

#include <gmock/gmock.h>

namespace mlir::hop {
namespace {

using ::hop::test::Setting;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Has a `?`, a constant and a loop, so that it needs all parts of a program.
std::string compileAndSave(Backend &backend) {
  ParsedModule parsed(R"(
    func.func @main(%xs: tensor<?x2xf64>) -> tensor<?x2xf64> {
      %start = arith.constant dense<[10.0, 20.0]> : tensor<2xf64>
      %last, %sums = hop.scan carry(%c = %start) over(%x = %xs)
          : (tensor<2xf64>, tensor<?x2xf64>) -> (tensor<2xf64>, tensor<?x2xf64>) {
        %next = arith.addf %c, %x : tensor<2xf64>
        hop.yield %next, %next : tensor<2xf64>, tensor<2xf64>
      }
      return %sums : tensor<?x2xf64>
    })");
  return backend.save(*backend.compile(*parsed.module).value());
}

std::string refusalOf(Backend &backend, StringRef bytes) {
  return toString(backend.load(bytes).takeError());
}

class SavedProgram : public testing::Test {
  Setting driver{"HOP_CUDA_DRIVER", ::hop::test::simulatorPath().c_str()};
};

class SavedProgramOn : public SavedProgram,
                       public testing::WithParamInterface<std::string> {
protected:
  static std::unique_ptr<Backend> create() {
    if (GetParam() == "interp")
      return cantFail(createInterpreterBackend());
    return cantFail(GetParam() == "cpu" ? createCpuBackend(2)
                                        : createCudaBackend(0));
  }
};

INSTANTIATE_TEST_SUITE_P(, SavedProgramOn,
                         testing::Values("interp", "cpu", "cuda"),
                         [](const auto &info) { return info.param; });

TEST_P(SavedProgramOn, RunsOnAnotherBackendOfItsKind) {
  std::string bytes = compileAndSave(*create());
  std::unique_ptr<Backend> backend = create();
  std::unique_ptr<Program> program = cantFail(backend->load(bytes));
  EXPECT_TRUE(backend->save(*program) == bytes);
  bytes.assign(bytes.size(), 0); // The program keeps none of them.

  int64_t rows = 2, resultRows = 0;
  program->resultExtents(rows, 1, resultRows);
  EXPECT_EQ(resultRows, rows);
  double values[] = {1, 2, 3, 4};
  Memory &memory = backend->getMemory();
  void *argument = cantFail(memory.allocate(sizeof(values)));
  void *result = cantFail(memory.allocate(sizeof(values)));
  void *workspace = cantFail(memory.allocate(program->workspaceBytes(rows, 1)));
  cantFail(memory.upload(argument, values, sizeof(values)));
  CallContext context{.extents = &rows};
  EXPECT_EQ(cantFail(program->run(&argument, &result, workspace, context)),
            Status::Ok);
  cantFail(memory.download(values, result, sizeof(values)));
  EXPECT_THAT(values, ElementsAre(11, 22, 14, 26));
  for (void *block : {argument, result, workspace})
    memory.release(block);
}

TEST_P(SavedProgramOn, IsRefusedIfDamaged) {
  std::unique_ptr<Backend> backend = create();
  std::string bytes = compileAndSave(*backend);
  for (size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_THAT(refusalOf(*backend, StringRef(bytes).take_front(i)),
                HasSubstr("damaged or cut short"));
    bytes[i] ^= 0x80;
    ASSERT_THAT(refusalOf(*backend, bytes), HasSubstr("damaged")) << i;
    bytes[i] ^= 0x80;
  }
  EXPECT_THAT(refusalOf(*backend, bytes + "!"), HasSubstr("damaged"));
}

TEST_F(SavedProgram, KeepsItsPackedWeights) {
  ParsedModule parsed(R"(
    !x = tensor<8x2xf64>
    func.func @main(%w: tensor<4x2xf64>, %x: !x) -> tensor<8x4xf64> {
      %turned = hop.transpose %w dims [1, 0] : (tensor<4x2xf64>) -> tensor<2x4xf64>
      %y = hop.matmul %x, %turned : (!x, tensor<2x4xf64>) -> tensor<8x4xf64>
      return %y : tensor<8x4xf64>
    })");
  std::vector<double> w{1, 2, 3, 4, 5, 6, 7, 8}, x(16, 1), y(32);
  setKnownElements(*parsed.module->getOps<func::FuncOp>().begin(), 0,
                   HeapAsmResourceBlob::allocateAndCopyInferAlign(ArrayRef(w)));
  std::unique_ptr<Backend> backend = cantFail(createCpuBackend(1));
  std::string bytes = backend->save(*backend->compile(*parsed.module).value());
  std::unique_ptr<Program> program = cantFail(backend->load(bytes));

  // Only the packed copy is read.
  w.assign(w.size(), 0);
  const void *arguments[] = {w.data(), x.data()};
  void *result = y.data();
  Memory &memory = backend->getMemory();
  void *workspace = cantFail(memory.allocate(program->workspaceBytes({}, 1)));
  CallContext context{};
  EXPECT_EQ(cantFail(program->run(arguments, &result, workspace, context)),
            Status::Ok);
  memory.release(workspace);
  EXPECT_THAT(ArrayRef(y).take_back(4), ElementsAre(3, 7, 11, 15));
}

TEST_F(SavedProgram, IsRefusedByAnotherBuild) {
  std::unique_ptr<Backend> backend = cantFail(createInterpreterBackend());
  std::string bytes = compileAndSave(*backend);
  StringRef build, setUp, program;
  cantFail(splitFields(bytes, {&build, &setUp, &program}));
  // The end of the header of a note that holds a build ID.
  EXPECT_TRUE(build.contains(StringRef("\3\0\0\0GNU", 7)));
  EXPECT_THAT(refusalOf(*backend, joinFields({"older", setUp, program})),
              HasSubstr("another version of Hop"));
}

TEST_F(SavedProgram, IsRefusedForOtherThreadsOrAnotherKindOfBackend) {
  std::string bytes = compileAndSave(*cantFail(createCpuBackend(2)));
  EXPECT_THAT(refusalOf(*cantFail(createCpuBackend(3)), bytes),
              AllOf(HasSubstr("2 threads, not for"), HasSubstr("3 threads")));
  EXPECT_THAT(refusalOf(*cantFail(createInterpreterBackend()), bytes),
              HasSubstr("not for the interpreter"));
}

#ifdef __x86_64__
TEST_F(SavedProgram, IsRefusedForAnotherCpu) {
  std::string bytes = compileAndSave(*cantFail(createCpuBackend(1)));
  Setting cpu("HOP_CPU", "x86-64");
  EXPECT_THAT(refusalOf(*cantFail(createCpuBackend(1)), bytes),
              HasSubstr("not for the CPU x86-64"));
}
#endif

TEST_F(SavedProgram, IsRefusedForAnotherGpuOrOtherOptions) {
  std::string bytes = compileAndSave(*cantFail(createCudaBackend(0)));
  EXPECT_THAT(
      refusalOf(*cantFail(createCudaBackend(0, {.allowTf32 = true})), bytes),
      HasSubstr("with TF32"));
  Setting gpu("HOP_SIMULATOR_SM", "80");
  EXPECT_THAT(refusalOf(*cantFail(createCudaBackend(0)), bytes),
              HasSubstr("not for an sm_80 GPU"));
}

} // namespace
} // namespace mlir::hop
