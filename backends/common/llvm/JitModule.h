//===- JitModule.h - Compiled code in this process --------------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_JITMODULE_H
#define HOP_BACKENDS_COMMON_LLVM_JITMODULE_H

#include "backends/common/llvm/HostTarget.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class Module;
namespace orc {
class LLJIT;
} // namespace orc
} // namespace llvm

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace mlir::hop {

/// Owns machine code for the host, which may call libc and libm. Modules share
/// nothing, and all methods may be called from several threads at once.
class JitModule {
public:
  /// A function or variable of the caller's that the code refers to by name.
  struct Import {
    StringRef name;
    void *address;
  };

  /// Optimises and compiles a module that is in the LLVM dialect.
  static llvm::Expected<std::unique_ptr<JitModule>>
  compile(ModuleOp module, const HostTarget &host,
          ArrayRef<Import> imports = {});
  /// Likewise for LLVM IR, which is used up.
  static llvm::Expected<std::unique_ptr<JitModule>>
  compile(llvm::Module &module, const HostTarget &host,
          ArrayRef<Import> imports = {}, unsigned threads = 1);
  /// Loads what `getObjects` and `getBitcode` gave for the same `host`.
  static llvm::Expected<std::unique_ptr<JitModule>>
  load(std::vector<std::string> objects, std::string bitcode,
       const HostTarget &host, ArrayRef<Import> imports = {});

  ~JitModule();

  /// The address is valid for as long as the module lives.
  template <typename Pointer>
  llvm::Expected<Pointer> lookup(StringRef name) const {
    llvm::Expected<void *> address = lookupAddress(name);
    if (!address)
      return address.takeError();
    return reinterpret_cast<Pointer>(*address);
  }

  llvm::Expected<std::string> getAssembly() const;
  ArrayRef<std::string> getObjects() const { return objects; }
  /// The module as it was given, from which assembly is made on request.
  StringRef getBitcode() const { return bitcode; }

private:
  explicit JitModule(HostTarget host);
  llvm::Expected<void *> lookupAddress(StringRef name) const;

  HostTarget host;
  std::vector<std::string> objects;
  std::string bitcode;
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_JITMODULE_H
