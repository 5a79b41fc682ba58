//===- HostTarget.h - The CPU that code is generated for --------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_HOSTTARGET_H
#define HOP_BACKENDS_COMMON_LLVM_HOSTTARGET_H

#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::hop {

struct HostTarget {
  static llvm::Triple getOwnTriple();
  /// Describes this machine. The environment variable HOP_CPU may name another
  /// of LLVM's CPUs, such as `haswell`, if this machine can run its code.
  static llvm::Expected<HostTarget> detect();
  /// Describes one of LLVM's CPUs, with a typical cache, whether or not this
  /// machine can run its code. No `cpu` stands for any, and no `triple` for
  /// this machine's.
  static llvm::Expected<HostTarget> named(const std::string &cpu,
                                          const std::string &triple = "");
  /// The CPUs that `named` takes.
  static llvm::Expected<std::vector<std::string>>
  listCpus(const std::string &triple);

  llvm::Expected<std::unique_ptr<llvm::TargetMachine>> createMachine() const;
  /// Differs for two targets whose code may differ.
  std::string describe() const;
  /// Whether code that was compiled for this machine links with its code.
  bool hasOwnTriple() const;

  /// As LLVM spells them.
  std::string cpu, features;
  llvm::Triple triple = getOwnTriple();
  /// False for code that should compile quickly rather than run quickly.
  bool optimize = true;

  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  /// Whether an instruction converts between f16 and f32.
  bool convertsHalves = false;
  /// Whether an instruction multiplies two pairs of bf16 in each lane.
  bool pairsBf16 = false;
  /// The L2 cache of one core.
  int64_t l2Bytes = int64_t(512) << 10;
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_HOSTTARGET_H
