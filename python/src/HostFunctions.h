//===- HostFunctions.h - What a running program can call --------*- C++ -*-===//

#ifndef HOP_PYTHON_SRC_HOSTFUNCTIONS_H
#define HOP_PYTHON_SRC_HOSTFUNCTIONS_H

#include "hop/stablehlo.h"

namespace hop::python {

struct Buffer;
using PythonFunction = std::function<std::vector<Buffer>(std::vector<Buffer>)>;

HostFunction toHostFunction(PythonFunction function);

// These run one of JAX's custom calls on `routine`, which is LAPACK's function
// of that name for the call's element type. They need no GIL.
HostFunction wrapSyevd(void *routine, const stablehlo::CustomCall &call);
HostFunction wrapGesdd(void *routine, const stablehlo::CustomCall &call);

} // namespace hop::python

#endif // HOP_PYTHON_SRC_HOSTFUNCTIONS_H
