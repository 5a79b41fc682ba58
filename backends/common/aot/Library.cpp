//===- Library.cpp - What the parts of a library share --------------------===//

#include "backends/common/aot/Library.h"
#include "dialects/hop/ElementTypes.h"

extern "C" const char hopThreadsRuntimeBegin[], hopThreadsRuntimeEnd[];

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

StringRef getThreadsRuntime() {
  return {hopThreadsRuntimeBegin,
          size_t(hopThreadsRuntimeEnd - hopThreadsRuntimeBegin)};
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
