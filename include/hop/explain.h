//===- explain.h - What the compiler makes of a function --------*- C++ -*-===//

#ifndef HOP_EXPLAIN_H
#define HOP_EXPLAIN_H

#include "hop/function.h"
#include "hop/target.h"

namespace hop {

/// Compiles `function`, and says for each loop what left it, what its gradient
/// saves or recomputes, and how its work is shared. The text is for people, and
/// its wording may change. It throws as `compile` does.
HOP_API std::string explain(const Function &function, const Target &target);

} // namespace hop

#endif // HOP_EXPLAIN_H
