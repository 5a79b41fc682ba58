//===- Libdevice.cpp - NVIDIA's math library ------------------------------===//

#include "backends/cuda/kernels/Libdevice.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

// Defined by LibdeviceBitcode.c.in.
extern "C" const char hopLibdeviceBegin[], hopLibdeviceEnd[];

namespace mlir::hop::cuda {

static llvm::StringRef getBitcode() {
  return {hopLibdeviceBegin, size_t(hopLibdeviceEnd - hopLibdeviceBegin)};
}

bool hasLibdevice() { return !getBitcode().empty(); }

llvm::StringRef findLibdeviceCall(const llvm::Module &module) {
  for (const llvm::Function &function : module)
    if (llvm::StringRef name = function.getName();
        function.isDeclaration() && name.consume_front(kLibdevicePrefix))
      return name;
  return "";
}

llvm::Error linkLibdevice(llvm::Module &module) {
  auto library = llvm::getLazyBitcodeModule({getBitcode(), "libdevice"},
                                            module.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  auto internalize = [](llvm::Module &linked, const llvm::StringSet<> &added) {
    for (const auto &name : added)
      if (llvm::GlobalValue *value = linked.getNamedValue(name.first());
          value && !value->isDeclaration())
        value->setLinkage(llvm::GlobalValue::InternalLinkage);
  };
  if (llvm::Linker::linkModules(module, std::move(*library),
                                llvm::Linker::LinkOnlyNeeded, internalize))
    return llvm::createStringError("cannot link libdevice");
  return llvm::Error::success();
}

} // namespace mlir::hop::cuda
