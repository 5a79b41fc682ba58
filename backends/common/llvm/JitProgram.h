//===- JitProgram.h - A program whose host code is loaded -------*- C++ -*-===//

#ifndef HOP_BACKENDS_COMMON_LLVM_JITPROGRAM_H
#define HOP_BACKENDS_COMMON_LLVM_JITPROGRAM_H

#include "backends/common/Backend.h"
#include "backends/common/Fields.h"
#include "backends/common/llvm/JitModule.h"

namespace mlir::hop {

/// Owns the three functions of CallContext.h. A back end adds how a call
/// starts.
class JitProgram : public Program {
public:
  /// Call one of these first. This compiles the functions from the LLVM
  /// dialect.
  llvm::Error load(ModuleOp module, const HostTarget &host,
                   ArrayRef<JitModule::Import> imports = {}) {
    return adopt(JitModule::compile(module, host, imports));
  }
  /// This reads what `JitProgram::serialize` gave.
  llvm::Error load(StringRef bytes, const HostTarget &host,
                   ArrayRef<JitModule::Import> imports = {}) {
    auto fields = splitAllFields(bytes);
    if (!fields)
      return fields.takeError();
    std::string bitcode = fields->pop_back_val().str();
    return adopt(JitModule::load({fields->begin(), fields->end()}, bitcode,
                                 host, imports));
  }

  std::string serialize() const override {
    SmallVector<StringRef> fields(jit->getObjects());
    fields.push_back(jit->getBitcode());
    return joinFields(fields);
  }

  int64_t workspaceBytes(ArrayRef<int64_t> extents,
                         int64_t tapeCapacity) const override {
    return workspaceBytesFn(extents.data(), tapeCapacity);
  }

  void resultExtents(ArrayRef<int64_t> extents, int64_t tapeCapacity,
                     MutableArrayRef<int64_t> out) const override {
    resultExtentsFn(extents.data(), tapeCapacity, out.data());
  }

  llvm::Expected<std::string> getAssembly() const override {
    return jit->getAssembly();
  }

protected:
  RunFn runFn = nullptr;

private:
  llvm::Error adopt(llvm::Expected<std::unique_ptr<JitModule>> module) {
    if (llvm::Error error = std::move(module).moveInto(jit))
      return error;
    if (llvm::Error error = lookUp(kWorkspaceBytesName, workspaceBytesFn))
      return error;
    if (llvm::Error error = lookUp(kResultExtentsName, resultExtentsFn))
      return error;
    return lookUp(kRunName, runFn);
  }

  template <typename Pointer>
  llvm::Error lookUp(StringRef name, Pointer &function) const {
    return jit->lookup<Pointer>(name).moveInto(function);
  }

  std::unique_ptr<JitModule> jit;
  WorkspaceBytesFn workspaceBytesFn = nullptr;
  ResultExtentsFn resultExtentsFn = nullptr;
};

} // namespace mlir::hop

#endif // HOP_BACKENDS_COMMON_LLVM_JITPROGRAM_H
