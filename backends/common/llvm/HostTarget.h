//===- HostTarget.h - The CPU that code is generated for --------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_HOSTTARGET_H
#define HOP_BACKENDS_COMMON_LLVM_HOSTTARGET_H

#include "llvm/Support/Error.h"

#include <cstdint>
#include <memory>
#include <string>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::hop {

struct HostTarget {
  /// Describes this machine. The environment variable HOP_CPU may name another
  /// of LLVM's CPUs, such as `haswell`, if this machine can run its code.
  static llvm::Expected<HostTarget> detect();
  /// Describes one of LLVM's CPUs for this architecture, with a typical cache,
  /// whether or not this machine can run its code.
  static llvm::Expected<HostTarget> named(const std::string &cpu);

  llvm::Expected<std::unique_ptr<llvm::TargetMachine>> createMachine() const;
  /// Differs for two targets whose code may differ.
  std::string describe() const;

  /// As LLVM spells them.
  std::string cpu, features;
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
