//===- GuardedCall.h - A call whose stray accesses crash --------*- C++ -*-===//
//
// Sanitizers do not see generated code, but the page tables do.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_TEST_RANDOM_GUARDEDCALL_H
#define HOP_TEST_RANDOM_GUARDEDCALL_H

#include "hop/executable.h"

namespace hop::test {

/// Which end of each buffer touches a page that cannot be accessed.
enum class Guard : uint8_t { Front, Back };

/// A deliberate mistake in the first result's address, to test the guards.
enum class PlantedFault : uint8_t { None, Overrun, Underrun, Overwrite };

/// Runs `executable`, which must work in the host's memory, with read-only
/// arguments, and with a workspace and results that begin as NaN. Tapes start
/// with room for one trip and get only as much more as they ask for.
std::vector<Array> callGuarded(const Executable &executable,
                               const std::vector<Array> &arguments, Guard guard,
                               PlantedFault fault);

} // namespace hop::test

#endif // HOP_TEST_RANDOM_GUARDEDCALL_H
