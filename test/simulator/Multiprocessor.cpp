//===- Multiprocessor.cpp - Runs the blocks of a launch -------------------===//

#include "test/simulator/Multiprocessor.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace mlir::hop::simulator {
namespace {

using cuda::kErrorIllegalAddress;
using cuda::kErrorLaunchFailed;
using cuda::kWarpSize;

constexpr unsigned kSwitchesPerAdvance = 1 << 20;
constexpr unsigned kMostPolls = 1 << 20;

Multiprocessor *running = nullptr;
/// One clock serves all multiprocessors, since they share global memory.
uint64_t lastEpoch = 0;

std::string describeAddress(uint64_t address) {
  uint64_t number = getAllocationNumber(address);
  if (number == 0)
    return llvm::formatv("byte {} of shared memory", getOffset(address));
  if (address < kSharedMemoryAddress)
    return llvm::formatv("the host address {:x}", address);
  return llvm::formatv("byte {} of allocation {}", getOffset(address), number);
}

} // namespace

const Hardware &Multiprocessor::getHardware() {
  static const Hardware hardware{
      .access =
          [](uint64_t address, uint32_t bytes, Access access) {
            return running->access(address, bytes, access);
          },
      .readRegister =
          [](Register which) { return running->readRegister(which); },
      .barrier = [](uint32_t site,
                    uint32_t vote) { return running->barrier(site, vote); },
      .shuffleXor =
          [](uint32_t site, uint32_t members, uint32_t value, uint32_t laneBits,
             uint32_t clamp) {
            if (members != ~0U || clamp != kWarpSize - 1 || laneBits > clamp)
              running->trap(kErrorLaunchFailed,
                            "shuffles within part of a warp, which the "
                            "simulator does not model");
            return running->shuffleXor(site, value, laneBits);
          }};
  return hardware;
}

void Multiprocessor::begin(Launch next) {
  launch = std::move(next);
  result = cuda::kSuccess;
  shared = Allocation::create(launch.sharedBytes);
  blocksLeft.resize(launch.blocks);
  std::iota(blocksLeft.begin(), blocksLeft.end(), 0);
  std::shuffle(blocksLeft.begin(), blocksLeft.end(), random);
  launchEpoch = lastEpoch + 1;
  beginBlock();
}

void Multiprocessor::beginBlock() {
  blockEpoch = epoch = ++lastEpoch;
  shared->poison();
  finished = votes = polls = 0;
  blockMeeting = {};
  warpMeetings.assign(llvm::divideCeil(launch.threads, kWarpSize), {});
  ready.resize(launch.threads);
  std::iota(ready.begin(), ready.end(), 0);
  for (unsigned thread : ready)
    threads[thread].fiber.reset([] {
      running->launch.kernel->run(running->launch.parameters.data());
      ++running->finished;
      running->suspend();
    });
}

void Multiprocessor::endBlock() {
  if (finished < launch.threads)
    return fail(kErrorLaunchFailed,
                llvm::formatv("deadlock: {} threads wait at a barrier, {} at a "
                              "shuffle, and {} have ended",
                              blockMeeting.arrived,
                              launch.threads - finished - blockMeeting.arrived,
                              finished));
  blocksLeft.pop_back();
  if (blocksLeft.empty())
    launch = {};
  else
    beginBlock();
}

cuda::Result Multiprocessor::advance() {
  running = this;
  for (unsigned i = 0; i < kSwitchesPerAdvance && isBusy(); ++i) {
    if (ready.empty()) {
      endBlock();
      continue;
    }
    std::swap(ready[uint32_t(random()) % uint32_t(ready.size())], ready.back());
    current = ready.back();
    ready.pop_back();
    scheduler.switchTo(threads[current].fiber);
  }
  return result;
}

void Multiprocessor::fail(cuda::Result code, const Twine &what) {
  result = code;
  fault = llvm::formatv("in block {} of {}, {}", blocksLeft.back(),
                        launch.kernel->name, what.str());
  launch = {};
}

void Multiprocessor::trap(cuda::Result code, const Twine &what) {
  fail(code, "thread " + Twine(current) + " " + what);
  suspend();
}

void *Multiprocessor::access(uint64_t address, uint32_t bytes, Access access) {
  if (access == Access::Atomic) {
    // The thread may be waiting for another, so the others get a turn.
    if (++polls > kMostPolls)
      trap(kErrorLaunchFailed, "is in a deadlock: it polls " +
                                   describeAddress(address) + " without end");
    ready.push_back(current);
    suspend();
  }
  Allocation *allocation =
      getAllocationNumber(address) == 0 ? shared.get() : global.find(address);
  uint64_t offset = getOffset(address);
  char *host = allocation ? allocation->find(offset, bytes) : nullptr;
  if (!host)
    trap(kErrorIllegalAddress,
         "goes out of bounds, to " + describeAddress(address));
  if (offset & (bytes - 1))
    trap(kErrorIllegalAddress,
         "makes a misaligned access to " + describeAddress(address));
  if (access != Access::Atomic)
    for (unsigned word = 0; word < bytes; word += 4)
      checkForRace(allocation->getHistory(offset + word), access, address);
  return host;
}

void Multiprocessor::checkForRace(History &history, Access access,
                                  uint64_t address) {
  bool isGlobal = getAllocationNumber(address) != 0;
  auto byOtherBlock = [&](Stamp stamp) {
    return isGlobal && stamp.epoch >= launchEpoch && stamp.epoch < blockEpoch;
  };
  auto byOtherThread = [&](Stamp stamp) {
    return stamp.epoch == epoch && stamp.thread != current;
  };
  auto check = [&](Stamp stamp, const char *did) {
    if (byOtherBlock(stamp) || byOtherThread(stamp))
      trap(kErrorLaunchFailed,
           llvm::formatv("is in a race: it {} {}, which another {} {} with no "
                         "barrier between",
                         access == Access::Read ? "reads" : "writes",
                         describeAddress(address),
                         byOtherBlock(stamp) ? "block" : "thread", did));
  };

  check(history.write, "wrote");
  if (access == Access::Write) {
    check(history.read, "read");
    history.write = {epoch, current};
  } else if (!byOtherBlock(history.read)) {
    history.read = {epoch, byOtherThread(history.read) ? Stamp::kSeveralThreads
                                                       : current};
  }
}

uint32_t Multiprocessor::readRegister(Register which) const {
  const uint32_t values[] = {current, blocksLeft.back(), launch.threads,
                             launch.blocks};
  return values[uint32_t(which)];
}

bool Multiprocessor::arrive(Meeting &meeting, uint32_t site,
                            unsigned expected) {
  if (meeting.arrived > 0 && meeting.site != site)
    trap(kErrorLaunchFailed,
         "has diverged: others wait at a different barrier or shuffle");
  meeting.site = site;
  if (++meeting.arrived < expected)
    return false;
  meeting = {};
  return true;
}

uint32_t Multiprocessor::barrier(uint32_t site, uint32_t vote) {
  votes |= vote;
  if (arrive(blockMeeting, site, launch.threads)) {
    epoch = ++lastEpoch;
    lastVotes = std::exchange(votes, 0);
    polls = 0;
    ready.resize(launch.threads);
    std::iota(ready.begin(), ready.end(), 0);
  }
  suspend();
  return lastVotes;
}

// A shuffle does not order memory, so the epoch goes on.
uint32_t Multiprocessor::shuffleXor(uint32_t site, uint32_t value,
                                    uint32_t laneBits) {
  threads[current].sent = value;
  threads[current].partner = current ^ laneBits;
  unsigned warp = current / kWarpSize;
  if (arrive(warpMeetings[warp], site, kWarpSize)) {
    for (unsigned thread :
         llvm::seq<unsigned>(warp * kWarpSize, (warp + 1) * kWarpSize)) {
      threads[thread].received = threads[threads[thread].partner].sent;
      ready.push_back(thread);
    }
  }
  suspend();
  return threads[current].received;
}

} // namespace mlir::hop::simulator
