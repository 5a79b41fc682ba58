//===- DeviceMemory.cpp - Memory that knows who used it last --------------===//

#include "test/simulator/DeviceMemory.h"

#include <algorithm>
#include <cstring>

namespace mlir::hop::simulator {

constexpr uint64_t kLargestAllocation = uint64_t(1) << 30;
constexpr uint64_t kMostPoisonedBytes = uint64_t(1) << 24;
constexpr size_t kQuarantinedNumbers = 4096;

std::unique_ptr<Allocation> Allocation::create(uint64_t bytes) {
  auto result = std::make_unique<Allocation>();
  result->bytes = bytes;
  result->words = bytes / 4 + 1;
  result->data.reset(static_cast<char *>(std::malloc(4 * result->words)));
  result->histories.reset(
      static_cast<History *>(std::calloc(4 * result->words, sizeof(History))));
  if (!result->data || !result->histories)
    return nullptr;
  result->poison();
  return result;
}

void Allocation::poison() {
  std::memset(data.get(), 0xff, std::min(bytes, kMostPoisonedBytes));
}

uint64_t GlobalMemory::allocate(uint64_t bytes) {
  auto allocation =
      bytes <= kLargestAllocation ? Allocation::create(bytes) : nullptr;
  if (!allocation)
    return 0;
  uint64_t number = allocations.size();
  if (freedNumbers.size() > kQuarantinedNumbers) {
    number = freedNumbers.front();
    freedNumbers.pop_front();
  } else {
    allocations.emplace_back();
  }
  allocations[number] = std::move(allocation);
  return kSharedMemoryAddress + (number << kOffsetBits);
}

bool GlobalMemory::release(uint64_t address) {
  if (!find(address) || getOffset(address) != 0)
    return false;
  allocations[getAllocationNumber(address)].reset();
  freedNumbers.push_back(getAllocationNumber(address));
  return true;
}

} // namespace mlir::hop::simulator
