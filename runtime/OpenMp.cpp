//===- OpenMp.cpp - Tasks on the application's OpenMP threads -------------===//

#include "runtime/OpenMp.h"
#include "runtime/FlushDenormals.h"

#include <dlfcn.h>
#include <pthread.h>

namespace mlir::hop {
namespace {

template <typename Function>
Function *findFunction(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

/// GCC's entry points, which LLVM's and Intel's libraries have too.
struct Library {
  using Parallel = void(void (*body)(void *), void *data, unsigned threads,
                        unsigned flags);
  Parallel *parallel = findFunction<Parallel>("GOMP_parallel");
  int (*getThreadNumber)() = findFunction<int()>("omp_get_thread_num");
  int (*countThreads)() = findFunction<int()>("omp_get_num_threads");
};

const Library &getLibrary() {
  static const Library library;
  return library;
}

std::atomic<bool> isForked = false;

[[gnu::constructor]] void noticeForks() {
  pthread_atfork(nullptr, nullptr, [] { isForked = true; });
}

struct Tasks {
  int64_t count;
  ThreadPool::Task task;
  void *closure;
  /// How many have been taken, besides each thread's first.
  std::atomic<int64_t> taken = 0;
};

/// A thread starts with the same task each time, whose data is in its cache.
void runShare(void *shared) {
  auto &tasks = *static_cast<Tasks *>(shared);
  FlushDenormals flush;
  int64_t threads = getLibrary().countThreads();
  for (int64_t i = getLibrary().getThreadNumber(); i < tasks.count;
       i = threads + tasks.taken.fetch_add(1, std::memory_order_relaxed))
    tasks.task(tasks.closure, i);
}

bool runOnOpenMp(unsigned threads, int64_t count, ThreadPool::Task task,
                 void *closure) {
  // In a child, GCC's library waits for its parent's threads for ever.
  if (isForked)
    return false;
  Tasks tasks{count, task, closure};
  // A thread that the library starts now keeps this mode for the application.
  FlushDenormals inherited(/*flushes=*/false);
  // A smaller team would end some threads, which the next would start again.
  getLibrary().parallel(runShare, &tasks, threads, /*flags=*/0);
  return true;
}

} // namespace

ThreadPool::Runner findOpenMpRunner() {
  // The process may load a library later, so its absence is not remembered.
  Library now;
  if (!now.parallel || !now.getThreadNumber || !now.countThreads)
    return nullptr;
  getLibrary();
  return runOnOpenMp;
}

} // namespace mlir::hop
