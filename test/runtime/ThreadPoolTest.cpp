//===- ThreadPoolTest.cpp - Threads and their floating point --------------===//

#include "runtime/ThreadPool.h"
#include "runtime/FlushDenormals.h"
#include "test/support/Setting.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <ctime>
#include <latch>
#include <sched.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace mlir::hop {
namespace {

template <typename Body>
void run(ThreadPool &pool, int64_t count, Body body) {
  CallContext context;
  pool.attach(context);
  context.parallelFor(
      &context, count,
      [](void *closure, int64_t i) { (*static_cast<Body *>(closure))(i); },
      &body);
}

bool runsEachTaskOnce(ThreadPool &pool, int64_t count) {
  std::vector<std::atomic<int>> runs(count);
  run(pool, count, [&](int64_t i) { ++runs[i]; });
  return std::ranges::all_of(runs, [](int n) { return n == 1; });
}

/// Runs one task on each thread: none ends until all have begun.
template <typename Body>
void runOnEachThread(ThreadPool &pool, Body body) {
  std::latch begun(pool.getNumThreads());
  run(pool, pool.getNumThreads(), [&](int64_t i) {
    begun.arrive_and_wait();
    body(i);
  });
}

bool flushesDenormals() {
  volatile float smallest = std::numeric_limits<float>::min();
  return std::bit_cast<uint32_t>(smallest / 2) == 0;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (unsigned threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int64_t round = 0; round < 500; ++round)
      ASSERT_TRUE(runsEachTaskOnce(pool, round % 23));
  }
}

TEST(ThreadPool, GivesATaskToTheSameThreadEachTime) {
  ThreadPool pool(3);
  std::array<std::thread::id, 3> first, second;
  runOnEachThread(pool,
                  [&](int64_t i) { first[i] = std::this_thread::get_id(); });
  runOnEachThread(pool,
                  [&](int64_t i) { second[i] = std::this_thread::get_id(); });
  EXPECT_EQ(first, second);
  EXPECT_EQ(first[0], std::this_thread::get_id());
}

TEST(ThreadPool, ServesConcurrentAndNestedCalls) {
  ThreadPool pool(3);
  std::vector<std::jthread> callers(4);
  for (std::jthread &caller : callers)
    caller = std::jthread([&] {
      for (int round = 0; round < 200; ++round)
        run(pool, 3, [&](int64_t) { EXPECT_TRUE(runsEachTaskOnce(pool, 7)); });
    });
}

TEST(ThreadPool, OffersItsTasksToARunnerFirst) {
  static int offers;
  offers = 0;
  ThreadPool pool(
      2, [](unsigned, int64_t count, ThreadPool::Task task, void *closure) {
        ++offers;
        for (int64_t i = 0; count == 3 && i < count; ++i)
          task(closure, i);
        return count == 3;
      });
  for (int64_t count : {1, 3, 4})
    EXPECT_TRUE(runsEachTaskOnce(pool, count));
  EXPECT_EQ(offers, 2);
}

TEST(ThreadPool, WorksAfterFork) {
  ThreadPool pool(2);
  runOnEachThread(pool, [](int64_t) {});
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    runOnEachThread(pool, [](int64_t) {});
    _exit(runsEachTaskOnce(pool, 9) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, IdleWorkersSleep) {
  ThreadPool pool(3);
  runOnEachThread(pool, [](int64_t) {});
  std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
}

TEST(ThreadPool, TakesItsDefaultFromTheEnvironmentOrTheAffinityMask) {
  ::hop::test::Setting seven("HOP_NUM_THREADS", "7");
  EXPECT_EQ(ThreadPool().getNumThreads(), 7U);
  EXPECT_EQ(ThreadPool(3).getNumThreads(), 3U);
  ::hop::test::Setting nonsense("HOP_NUM_THREADS", "many");
  std::jthread pinned([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(ThreadPool().getNumThreads(), 1U);
  });
}

TEST(FlushDenormals, HoldsOnWorkers) {
  ThreadPool pool(2);
  runOnEachThread(pool,
                  [](int64_t i) { EXPECT_EQ(flushesDenormals(), i == 1); });
}

TEST(FlushDenormals, RestoresTheCallersMode) {
  auto third = [] {
    volatile float one = 1;
    return one / 3;
  };
  float nearest = third();
  std::fesetround(FE_DOWNWARD);
  {
    FlushDenormals flush;
    EXPECT_TRUE(flushesDenormals());
    EXPECT_EQ(third(), nearest);
  }
  EXPECT_FALSE(flushesDenormals());
  EXPECT_LT(third(), nearest);
  std::fesetround(FE_TONEAREST);
}

} // namespace
} // namespace mlir::hop
