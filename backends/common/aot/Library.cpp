//===- Library.cpp - What the parts of a library share --------------------===//

#include "backends/common/aot/Library.h"
#include "dialects/hop/ElementTypes.h"
#include "dialects/hop/KernelOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

extern "C" const char hopThreadsRuntimeBegin[], hopThreadsRuntimeEnd[];
extern "C" const char hopAArch64RuntimeBegin[], hopAArch64RuntimeEnd[];

namespace mlir::hop {

llvm::Expected<HostTarget> chooseHost(const ::hop::LibraryOptions &options,
                                      StringRef otherwise) {
  std::string cpu = options.cpu.empty() && options.triple.empty()
                        ? otherwise.str()
                        : options.cpu;
  if (cpu != "native")
    return HostTarget::named(cpu, options.triple);
  llvm::Expected<HostTarget> any = HostTarget::named("", options.triple);
  if (!any)
    return any;
  if (!any->hasOwnTriple())
    return llvm::createStringError("the native CPU is for " +
                                   HostTarget::getOwnTriple().str() + ", not " +
                                   options.triple);
  return HostTarget::detect();
}

void describePlannedProgram(ModuleOp module, LibrarySpec &spec) {
  spec.hasWhileLoop = false;
  spec.workspaceBytes = 0;
  module.walk([&](Operation *op) {
    auto loop = dyn_cast<WhileLoopOp>(op);
    spec.hasWhileLoop |= isa<ReportTapeOp>(op) || (loop && !loop.getCounted());
    if (auto workspace = dyn_cast<WorkspaceOp>(op))
      spec.workspaceBytes = getConstantIntValue(workspace.getBytes());
  });
}

std::optional<int64_t> findWorkspaceBytes(const LibrarySpec &spec) {
  std::optional<int64_t> bytes = spec.workspaceBytes;
  if (!bytes || !spec.hasWhileLoop)
    return bytes;
  // A call keeps a copy of each state there.
  for (auto [argument, result] : spec.signature.states) {
    Type type = spec.signature.type.getInput(argument);
    if (countExtents(type) > 0)
      return std::nullopt;
    *bytes += countStaticBytes(type);
  }
  return bytes;
}

StringRef getThreadsRuntime(const HostTarget &host) {
  if (host.hasOwnTriple())
    return {hopThreadsRuntimeBegin,
            size_t(hopThreadsRuntimeEnd - hopThreadsRuntimeBegin)};
  if (host.triple.isAArch64() && host.triple.isOSLinux() &&
      host.triple.isGNUEnvironment())
    return {hopAArch64RuntimeBegin,
            size_t(hopAArch64RuntimeEnd - hopAArch64RuntimeBegin)};
  return {};
}

SmallVector<int64_t> getStateArguments(ArrayRef<::hop::LibraryState> states,
                                       size_t numResults) {
  SmallVector<int64_t> arguments(numResults, -1);
  for (auto [argument, result] : states)
    arguments[result] = argument;
  return arguments;
}

int64_t countStaticBytes(Type tensor) {
  auto type = cast<ShapedType>(tensor);
  auto bytes = int64_t(::hop::bytesOf(*getDType(type.getElementType())));
  for (int64_t extent : type.getShape())
    bytes *= ShapedType::isStatic(extent) ? extent : 1;
  return bytes;
}

} // namespace mlir::hop
