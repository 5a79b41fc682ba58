//===- Team.cpp - The threads that run one instance -----------------------===//

#include "backends/cuda/teams/Team.h"

namespace mlir::hop::cuda {

constexpr std::array<StringLiteral, 5> kScopeNames{"thread", "warp", "block",
                                                   "cluster", "grid"};
constexpr StringLiteral kScopeAttr = "hop.scope";
constexpr StringLiteral kTeamAttr = "hop.team";

StringRef getName(InstanceScope scope) {
  return kScopeNames[static_cast<size_t>(scope)];
}

std::optional<InstanceScope> parseScope(StringRef name) {
  const auto *found = llvm::find(kScopeNames, name);
  if (found == kScopeNames.end())
    return std::nullopt;
  return static_cast<InstanceScope>(found - kScopeNames.begin());
}

Team Team::of(ParallelOp instance) {
  auto scope = instance->getAttrOfType<StringAttr>(kScopeAttr);
  auto sizes = instance->getAttrOfType<DenseI64ArrayAttr>(kTeamAttr);
  if (!scope || !sizes || sizes.size() != 2)
    return {};
  return {parseScope(scope).value_or(InstanceScope::Block), sizes[1], sizes[0]};
}

void Team::attachTo(ParallelOp instance) const {
  Builder b(instance);
  instance->setAttr(kScopeAttr, b.getStringAttr(getName(scope)));
  instance->setAttr(kTeamAttr, b.getDenseI64ArrayAttr({blocks, threads}));
}

} // namespace mlir::hop::cuda
