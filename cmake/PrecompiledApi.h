//===- PrecompiledApi.h - Headers that most code that traces includes -----===//
//
// These stay out of Precompiled.h, so that a change to the public API does not
// rebuild the compiler.
//
//===----------------------------------------------------------------------===//

#include "api/tracer/Trace.h"
#include "cmake/Precompiled.h"
#include "hop/hop.h"
