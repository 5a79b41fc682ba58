//===- HostTarget.cpp - The CPU that code is generated for ----------------===//

#include "backends/common/llvm/HostTarget.h"
#include "mlir/Support/LLVM.h"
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

static llvm::Triple getTriple() {
  return llvm::Triple(llvm::sys::getProcessTriple());
}

static llvm::Expected<const llvm::Target *> lookUpTarget() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  std::string error;
  if (auto *target = llvm::TargetRegistry::lookupTarget(getTriple(), error))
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
getSubtarget(const llvm::Target &target, StringRef cpu, StringRef features) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      target.createMCSubtargetInfo(getTriple(), cpu, features));
}

static llvm::Error checkExists(const llvm::Target &target, StringRef cpu,
                               const Twine &subject) {
  if (!getSubtarget(target, "", "")->isCPUStringValid(cpu))
    return llvm::createStringError(subject +
                                   " is not one of LLVM's names for a " +
                                   getTriple().getArchName() + " CPU");
  if (getTriple().isX86() &&
      !getSubtarget(target, cpu, "")->checkFeatures("+64bit"))
    return llvm::createStringError(subject + " is not a 64-bit CPU");
  return llvm::Error::success();
}

static llvm::Error checkRunsHere(const llvm::Target &target, StringRef cpu) {
  std::string subject = "HOP_CPU is '" + cpu.str() + "', which";
  if (llvm::Error error = checkExists(target, cpu, subject))
    return error;
  if (!getTriple().isX86())
    return llvm::Error::success();
  auto wanted = getSubtarget(target, cpu, "");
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
  if (!getTriple().isX86()) {
    host.vectorRegisters = 32;
    return;
  }
  auto subtarget = getSubtarget(target, host.cpu, host.features);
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
  llvm::Expected<const llvm::Target *> target = lookUpTarget();
  if (!target)
    return target.takeError();
  HostTarget host;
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

llvm::Expected<HostTarget> HostTarget::named(const std::string &cpu) {
  llvm::Expected<const llvm::Target *> target = lookUpTarget();
  if (!target)
    return target.takeError();
  if (llvm::Error error = checkExists(**target, cpu, "'" + cpu + "'"))
    return error;
  HostTarget host;
  host.cpu = cpu;
  describeVectors(**target, host);
  return host;
}

std::string HostTarget::describe() const {
  return llvm::formatv("the CPU {0} (features {1:x}, {2} KiB of L2)", cpu,
                       llvm::xxh3_64bits(features), l2Bytes >> 10);
}

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
HostTarget::createMachine() const {
  llvm::Expected<const llvm::Target *> target = lookUpTarget();
  if (!target)
    return target.takeError();
  return std::unique_ptr<llvm::TargetMachine>((*target)->createTargetMachine(
      getTriple(), cpu, features, llvm::TargetOptions(), llvm::Reloc::PIC_,
      llvm::CodeModel::Small,
      optimize ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None));
}

} // namespace mlir::hop
