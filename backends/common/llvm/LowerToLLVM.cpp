//===- LowerToLLVM.cpp - From an emitter's IR to LLVM IR ------------------===//

#include "backends/common/llvm/LowerToLLVM.h"
#include "backends/common/Headroom.h"
#include "backends/common/llvm/JitModule.h"
#include "backends/common/math/Expansions.h"
#include "backends/common/math/Passes.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/Passes.h"
#include "runtime/ThreadPool.h"
#include "llvm/IR/Module.h"

namespace mlir::hop {
namespace {

/// Upstream's conversions in one walk, since compile time counts.
struct ConvertToLLVMPass
    : PassWrapper<ConvertToLLVMPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ConvertToLLVMPass)

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, ub::UBDialect>();
    registerBuiltinDialectTranslation(registry);
    registerLLVMDialectTranslation(registry);
  }

  void runOnOperation() override {
    holdNarrowFloatsAsBits(getOperation());
    LLVMTypeConverter types(&getContext());
    RewritePatternSet patterns(&getContext());
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    populateFuncToLLVMConversionPatterns(types, patterns);
    populateMathToLLVMConversionPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);
    vector::populateVectorStepLoweringPatterns(patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);

    // Translation reports any op that is left and is not a target's own.
    ConversionTarget target(getContext());
    target.addLegalDialect<LLVM::LLVMDialect>();
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      return signalPassFailure();

    SmallVector<UnrealizedConversionCastOp> casts;
    getOperation().walk(
        [&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
    reconcileUnrealizedCasts(casts);
  }
};

} // namespace

void buildLowerToLLVMPipeline(OpPassManager &passes, StringRef mathPrefix,
                              bool convertsHalves) {
  passes.addPass(createExpandMathPass({.libraryFunctions = mathPrefix.empty(),
                                       .convertsHalves = convertsHalves}));
  passes.addPass(createCallMathLibraryPass({mathPrefix.str()}));
  passes.addPass(createCSEPass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(std::make_unique<ConvertToLLVMPass>());
}

std::unique_ptr<llvm::Module> translateToLLVMIR(ModuleOp module,
                                                llvm::LLVMContext &context) {
  // `optimize` verifies it.
  return translateModuleToLLVMIR(module, context, "hop",
                                 /*disableVerification=*/true);
}

/// LLVM does not survive running out of memory, so threads may take none that
/// it needs.
static unsigned countCompilerThreads(ModuleOp module) {
  constexpr unsigned kMostThreads = 8;
  // A stack, and the addresses that malloc reserves for a thread.
  constexpr size_t kBytesPerThread = size_t(136) << 20;
  unsigned threads = std::min(ThreadPool().getNumThreads(), kMostThreads);
  size_t bytes = threads * (kBytesPerThread + estimateHeadroom(module));
  return llvm::errorToBool(checkHeadroom(bytes)) ? 1 : threads;
}

// Defined here, so that the rest of the JIT links without MLIR.
llvm::Expected<std::unique_ptr<JitModule>>
JitModule::compile(ModuleOp module, const HostTarget &host,
                   ArrayRef<Import> imports) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> translated = translateToLLVMIR(module, context);
  if (!translated)
    return llvm::createStringError("cannot translate the module to LLVM IR");
  return compile(*translated, host, imports, countCompilerThreads(module));
}

} // namespace mlir::hop
