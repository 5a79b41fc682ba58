//===- Rules.h - The ops that the importer knows ----------------*- C++ -*-===//
//
// Each file of rules ends in a table, with a line for each of its ops. A custom
// call that is really an op stands there as `@target`.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_LIB_IMPORT_STABLEHLO_RULES_H
#define HOP_LIB_IMPORT_STABLEHLO_RULES_H

#include "lib/import/stablehlo/Node.h"

namespace hop::stablehlo {

inline constexpr int kVariadic = -1;

struct OpRule {
  llvm::StringRef name;
  int numOperands;
  Rule trace;
};
using OpRules = std::vector<OpRule>;

// These treat each element alike, whatever shape the op declares.
OpRules getArithmeticRules();
OpRules getBitRules();

// These have no effects.
OpRules getStructureRules();
OpRules getIndexingRules();
OpRules getProductRules();
OpRules getReductionRules();
OpRules getWindowRules();
OpRules getSortRules();
OpRules getRandomRules();

// These may.
OpRules getControlFlowRules();

/// Integers that are ordered as the floats `x` are in IEEE 754's total order.
/// Other numbers stay as they are.
Tensor toTotalOrder(const Tensor &x);

/// If `node` calls the Threefry cipher as JAX writes it out, this traces Hop's
/// own op for it.
std::optional<Tensors> traceThreefryCall(const Node &node);

} // namespace hop::stablehlo

#endif // HOP_LIB_IMPORT_STABLEHLO_RULES_H
