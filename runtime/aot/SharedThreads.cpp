//===- SharedThreads.cpp - The threads that libraries share ---------------===//

#include "runtime/ThreadPool.h"
#include "runtime/aot/LibraryCall.h"

namespace mlir::hop {

/// It starts no thread until a call has work to share, and ends them all when
/// the process exits or a plug-in is unloaded. The priority puts it ahead of
/// the application's own globals, whose constructors may make calls.
[[gnu::init_priority(200)]] static ThreadPool pool;

void hopRunOnSharedThreads(CallContext *, int64_t count, ThreadPool::Task task,
                           void *closure) {
  pool.parallelFor(count, task, closure);
}

} // namespace mlir::hop
