//===- HostTarget.cpp - The CPU that code is generated for ----------------===//

#include "backends/common/llvm/HostTarget.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

#include <cstdlib>
#include <mutex>
#include <unistd.h>

namespace mlir::hop {

using llvm::Triple;

Triple HostTarget::getOwnTriple() {
  return Triple(llvm::sys::getProcessTriple());
}

bool HostTarget::hasOwnTriple() const {
  Triple own = getOwnTriple();
  return triple.getArch() == own.getArch() && triple.getOS() == own.getOS() &&
         triple.getEnvironment() == own.getEnvironment();
}

static llvm::Expected<Triple> parseTriple(const std::string &name) {
  if (name.empty())
    return HostTarget::getOwnTriple();
  std::string whole = name;
  if (!StringRef(name).contains('-'))
    whole += name == "wasm32" ? "-wasi" : "-linux-gnu";
  Triple triple(Triple::normalize(whole));
  // The name goes into a header, and to a linker.
  bool isPlain = llvm::all_of(name, [](char c) {
    return llvm::isAlnum(c) || StringRef("-_.").contains(c);
  });
  bool isNative =
      llvm::is_contained({Triple::x86_64, Triple::aarch64}, triple.getArch()) &&
      (triple.isOSBinFormatELF() || triple.isOSBinFormatMachO()) &&
      !triple.isX32() && triple.getEnvironment() != Triple::GNUILP32;
  bool isWasm =
      triple.getArch() == Triple::wasm32 && triple.isOSBinFormatWasm();
  if (!isPlain || !(isNative || isWasm))
    return llvm::createStringError(
        "expected a triple for x86_64 or aarch64 with ELF or Mach-O, or for "
        "wasm32, such as aarch64-linux-gnu or wasm32-wasi, but got '" +
        name + "'");
  return triple;
}

static llvm::Expected<const llvm::Target *> lookUpTarget(const Triple &triple) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
#define HOP_INITIALIZE(name)                                                   \
  LLVMInitialize##name##TargetInfo();                                          \
  LLVMInitialize##name##Target();                                              \
  LLVMInitialize##name##TargetMC();                                            \
  LLVMInitialize##name##AsmPrinter()
    HOP_INITIALIZE(AArch64);
    HOP_INITIALIZE(WebAssembly);
    HOP_INITIALIZE(X86);
#undef HOP_INITIALIZE
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  std::string error;
  if (auto *target = llvm::TargetRegistry::lookupTarget(triple, error))
    return target;
  return llvm::createStringError(error);
}

static std::string getHostFeatures() {
  llvm::SubtargetFeatures features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    features.AddFeature(feature.first(), feature.second);
  return features.getString();
}

static std::unique_ptr<llvm::MCSubtargetInfo>
getSubtarget(const llvm::Target &target, const Triple &triple, StringRef cpu,
             StringRef features = "") {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      target.createMCSubtargetInfo(triple, cpu, features));
}

static llvm::Error checkExists(const llvm::Target &target, const Triple &triple,
                               StringRef cpu, const Twine &subject) {
  if (!getSubtarget(target, triple, "")->isCPUStringValid(cpu))
    return llvm::createStringError(
        subject + " is not one of LLVM's names for a CPU, which " +
        "hopc --cpu help --triple " + triple.getArchName() + " lists");
  if (triple.isX86() &&
      !getSubtarget(target, triple, cpu)->checkFeatures("+64bit"))
    return llvm::createStringError(subject + " is not a 64-bit CPU");
  return llvm::Error::success();
}

static llvm::Error checkRunsHere(const llvm::Target &target, StringRef cpu) {
  Triple triple = HostTarget::getOwnTriple();
  std::string subject = "HOP_CPU is '" + cpu.str() + "', which";
  if (llvm::Error error = checkExists(target, triple, cpu, subject))
    return error;
  if (!triple.isX86())
    return llvm::Error::success();
  auto wanted = getSubtarget(target, triple, cpu);
  // Only what generated code may use: virtual machines hide much else.
  llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
  for (const auto &entry : present) {
    StringRef feature = entry.first();
    bool used = feature.starts_with("avx") || feature.starts_with("sse") ||
                feature.starts_with("fma") || feature.starts_with("bmi") ||
                feature == "f16c";
    if (used && !entry.second && wanted->checkFeatures(("+" + feature).str()))
      return llvm::createStringError(subject + " has " + feature +
                                     ", and this machine does not");
  }
  return llvm::Error::success();
}

static void describeVectors(const llvm::Target &target, HostTarget &host) {
  // WebAssembly has as many registers as the machine under it, so at least 16.
  if (host.triple.isAArch64()) {
    host.vectorRegisters = 32;
    host.convertsHalves = true;
  }
  if (!host.triple.isX86())
    return;
  auto subtarget = getSubtarget(target, host.triple, host.cpu, host.features);
  host.convertsHalves = subtarget->checkFeatures("+f16c");
  host.pairsBf16 = subtarget->checkFeatures("+avx512bf16,+avx512vl");
  if (subtarget->checkFeatures("+avx512f")) {
    host.vectorBytes = 64;
    host.vectorRegisters = 32;
  } else if (subtarget->checkFeatures("+avx")) {
    host.vectorBytes = 32;
  }
}

static void describeCache(HostTarget &host) {
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    host.l2Bytes = bytes;
#endif
}

llvm::Expected<HostTarget> HostTarget::detect() {
  HostTarget host;
  llvm::Expected<const llvm::Target *> target = lookUpTarget(host.triple);
  if (!target)
    return target.takeError();
  if (const char *cpu = std::getenv("HOP_CPU"); cpu && *cpu) {
    if (llvm::Error error = checkRunsHere(**target, cpu))
      return error;
    host.cpu = cpu;
  } else {
    host.cpu = llvm::sys::getHostCPUName();
    host.features = getHostFeatures();
  }
  describeVectors(**target, host);
  describeCache(host);
  return host;
}

llvm::Expected<HostTarget> HostTarget::named(const std::string &cpu,
                                             const std::string &triple) {
  HostTarget host;
  if (llvm::Error error = parseTriple(triple).moveInto(host.triple))
    return error;
  llvm::Expected<const llvm::Target *> target = lookUpTarget(host.triple);
  if (!target)
    return target.takeError();
  const char *anyCpu = host.triple.isX86() ? "x86-64" : "generic";
  host.cpu = cpu.empty() ? anyCpu : cpu;
  if (auto error =
          checkExists(**target, host.triple, host.cpu, "'" + cpu + "'"))
    return error;
  if (host.triple.isWasm())
    host.features = "+simd128";
  describeVectors(**target, host);
  return host;
}

llvm::Expected<std::vector<std::string>>
HostTarget::listCpus(const std::string &triple) {
  llvm::Expected<HostTarget> any = named("", triple);
  if (!any)
    return any.takeError();
  const llvm::Target &target = *llvm::cantFail(lookUpTarget(any->triple));
  std::vector<std::string> names;
  auto subtarget = getSubtarget(target, any->triple, "");
  for (const auto &cpu : subtarget->getAllProcessorDescriptions()) {
    if (!llvm::errorToBool(checkExists(target, any->triple, cpu.Key, "")))
      names.emplace_back(cpu.Key);
  }
  return names;
}

std::string HostTarget::describe() const {
  return llvm::formatv("the CPU {0} (features {1:x}, {2} KiB of L2)", cpu,
                       llvm::xxh3_64bits(features), l2Bytes >> 10);
}

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
HostTarget::createMachine() const {
  llvm::Expected<const llvm::Target *> target = lookUpTarget(triple);
  if (!target)
    return target.takeError();
  return std::unique_ptr<llvm::TargetMachine>((*target)->createTargetMachine(
      triple, cpu, features, llvm::TargetOptions(),
      triple.isWasm() ? llvm::Reloc::Static : llvm::Reloc::PIC_,
      llvm::CodeModel::Small,
      optimize ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None));
}

} // namespace mlir::hop
