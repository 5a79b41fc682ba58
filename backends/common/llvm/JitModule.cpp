//===- JitModule.cpp - Compiled code in this process ----------------------===//

#include "backends/common/llvm/JitModule.h"
#include "backends/common/llvm/CompileInParts.h"
#include "backends/common/llvm/JitSymbols.h"
#include "backends/common/llvm/LLVMCodegen.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/IR/Module.h"

#include <dlfcn.h>

namespace mlir::hop {
namespace {

namespace orc = llvm::orc;

/// Resolves names against the caller's imports and then against the libraries
/// that Hop itself sees. ORC's own search misses libm in a process that has
/// loaded Hop with RTLD_LOCAL.
class ImportResolver : public orc::DefinitionGenerator {
public:
  explicit ImportResolver(ArrayRef<JitModule::Import> imports) {
    for (const JitModule::Import &import : imports)
      addresses[import.name] = import.address;
  }

  llvm::Error tryToGenerate(orc::LookupState &, orc::LookupKind,
                            orc::JITDylib &library, orc::JITDylibLookupFlags,
                            const orc::SymbolLookupSet &names) override {
    orc::SymbolMap found;
    for (const auto &[name, flags] : names) {
      void *address = addresses.lookup(*name);
      if (!address)
        address = dlsym(RTLD_DEFAULT, (*name).str().c_str());
      if (address)
        found[name] = {orc::ExecutorAddr::fromPtr(address),
                       llvm::JITSymbolFlags::Exported};
    }
    if (found.empty())
      return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(found)));
  }

private:
  llvm::StringMap<void *> addresses;
};

/// One block keeps an object's data within the 2 GiB that its code can reach.
class OneBlock : public llvm::SectionMemoryManager {
public:
  OneBlock() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  void reserveAllocationSpace(uintptr_t codeSize, llvm::Align codeAlign,
                              uintptr_t constantSize, llvm::Align constantAlign,
                              uintptr_t dataSize,
                              llvm::Align dataAlign) override {
    // LLVM leaves out the addresses that its stubs for imports jump through,
    // and would map them anywhere. Each takes 8 bytes, for a stub of 6.
    SectionMemoryManager::reserveAllocationSpace(
        codeSize, codeAlign, constantSize, constantAlign,
        dataSize + 2 * codeSize, dataAlign);
  }
};

} // namespace

/// The default linker never withdraws freed code from the debugger's list.
static std::unique_ptr<orc::ObjectLayer>
createLinker(orc::ExecutionSession &session) {
  auto linker = std::make_unique<orc::RTDyldObjectLinkingLayer>(
      session,
      [](const llvm::MemoryBuffer &) { return std::make_unique<OneBlock>(); });
  linker->registerJITEventListener(getSymbolPublisher());
  return linker;
}

JitModule::JitModule(HostTarget host) : host(std::move(host)) {}
JitModule::~JitModule() = default;

llvm::Expected<std::unique_ptr<JitModule>>
JitModule::compile(llvm::Module &module, const HostTarget &host,
                   ArrayRef<Import> imports, unsigned threads) {
  std::string bitcode = writeBitcode(module);
  auto objects = compileInParts(module, bitcode, host, threads);
  if (!objects)
    return objects.takeError();
  return load(std::move(*objects), std::move(bitcode), host, imports);
}

llvm::Expected<std::unique_ptr<JitModule>>
JitModule::load(std::vector<std::string> objects, std::string bitcode,
                const HostTarget &host, ArrayRef<Import> imports) {
  std::unique_ptr<JitModule> result(new JitModule(host));
  if (llvm::Error error = orc::LLJITBuilder()
                              .setPlatformSetUp(orc::setUpInactivePlatform)
                              .setLinkProcessSymbolsByDefault(false)
                              .setObjectLinkingLayerCreator(createLinker)
                              .create()
                              .moveInto(result->jit))
    return error;
  result->jit->getMainJITDylib().addGenerator(
      std::make_unique<ImportResolver>(imports));
  for (const std::string &object : objects) {
    if (llvm::Error error = result->jit->addObjectFile(
            llvm::MemoryBuffer::getMemBufferCopy(object)))
      return error;
  }
  result->objects = std::move(objects);
  result->bitcode = std::move(bitcode);
  return result;
}

llvm::Expected<void *> JitModule::lookupAddress(StringRef name) const {
  llvm::Expected<orc::ExecutorAddr> address = jit->lookup(name);
  if (!address)
    return address.takeError();
  return address->toPtr<void *>();
}

llvm::Expected<std::string> JitModule::getAssembly() const {
  llvm::LLVMContext context;
  auto module = llvm::parseBitcodeFile({bitcode, "hop"}, context);
  if (!module)
    return module.takeError();
  return compileForHost(**module, host, llvm::CodeGenFileType::AssemblyFile);
}

} // namespace mlir::hop
