//===- Multiprocessor.h - Runs the blocks of a launch -----------*- C++ -*-===//

#ifndef HOP_TEST_SIMULATOR_MULTIPROCESSOR_H
#define HOP_TEST_SIMULATOR_MULTIPROCESSOR_H

#include "backends/cuda/runtime/Driver.h"
#include "test/simulator/DeviceMemory.h"
#include "test/simulator/Fiber.h"
#include "test/simulator/HostKernels.h"

#include <random>

namespace mlir::hop::simulator {

struct Launch {
  const Kernel *kernel = nullptr;
  unsigned blocks = 0, threads = 0, sharedBytes = 0;
  std::vector<uint64_t> parameters;
  unsigned clusterBlocks = 1;
  bool isCooperative = false;
};

/// Runs one block at a time, in a seeded order, with a fiber for each thread.
/// A thread runs until it must wait; then another is drawn at random. Only one
/// multiprocessor may be in `advance` at a time.
class Multiprocessor {
public:
  Multiprocessor(GlobalMemory &global, uint64_t seed)
      : global(global), random(seed) {}

  /// The functions that kernels call.
  static const Hardware &getHardware();

  void begin(Launch next);
  bool isBusy() const { return launch.kernel != nullptr; }

  /// Runs for a short while, so that an endless kernel can be cancelled. A
  /// fault ends the launch, and `getFault` describes it.
  cuda::Result advance();
  const std::string &getFault() const { return fault; }

private:
  /// The threads of a block or a warp that wait at one instruction.
  struct Meeting {
    uint32_t site = 0;
    unsigned arrived = 0;
  };
  struct Thread {
    Fiber fiber;
    uint32_t sent = 0, received = 0;
    unsigned partner = 0;
  };

  void beginBlock();
  void endBlock();
  /// Returns true for the last of `expected` threads to arrive.
  bool arrive(Meeting &meeting, uint32_t site, unsigned expected);
  void suspend() { threads[current].fiber.switchTo(scheduler); }
  void fail(cuda::Result code, const Twine &what);
  /// Fails, from a thread, which never resumes.
  void trap(cuda::Result code, const Twine &what);

  void *access(uint64_t address, uint32_t bytes, Access access);
  void checkForRace(History &history, Access access, uint64_t address);
  uint32_t readRegister(Register which) const;
  uint32_t barrier(uint32_t site, uint32_t vote);
  uint32_t shuffleXor(uint32_t site, uint32_t value, uint32_t laneBits);

  GlobalMemory &global;
  std::minstd_rand random;
  Fiber scheduler;
  cuda::Result result = cuda::kSuccess;
  std::string fault;

  Launch launch;
  std::unique_ptr<Allocation> shared;
  /// The last of these is running.
  std::vector<unsigned> blocksLeft;
  uint64_t launchEpoch = 0, blockEpoch = 0, epoch = 0;

  std::vector<Thread> threads{cuda::kMaxBlockThreads};
  std::vector<unsigned> ready;
  unsigned current = 0, finished = 0;
  Meeting blockMeeting;
  std::vector<Meeting> warpMeetings;
  uint32_t votes = 0, lastVotes = 0;
  /// Atomic accesses since the last barrier.
  unsigned polls = 0;
};

} // namespace mlir::hop::simulator

#endif // HOP_TEST_SIMULATOR_MULTIPROCESSOR_H
