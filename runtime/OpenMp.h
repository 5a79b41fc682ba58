//===- OpenMp.h - Tasks on the application's OpenMP threads -----*- C++ -*-===//
//
// OpenMP's threads spin for up to 200 ms after a parallel region. Threads of
// Hop's own would share the cores with them for all that time.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_RUNTIME_OPENMP_H
#define HOP_RUNTIME_OPENMP_H

#include "runtime/ThreadPool.h"

namespace mlir::hop {

/// Gives a runner that uses the OpenMP library that the process has loaded
/// globally, or null if there is none. Hop itself links none.
ThreadPool::Runner findOpenMpRunner();

} // namespace mlir::hop

#endif // HOP_RUNTIME_OPENMP_H
