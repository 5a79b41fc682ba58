//===- GuardedCall.cpp - A call whose stray accesses crash ----------------===//

#include "test/random/GuardedCall.h"

#include <deque>
#include <sys/mman.h>

namespace hop::test {
namespace {

class GuardedBuffer {
public:
  GuardedBuffer(size_t size, Guard guard, size_t alignment = 1)
      : size(size), usable(roundUp(size, kMargin)) {
    void *mapping = mmap(nullptr, usable + 2 * kMargin, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
      throw std::bad_alloc();
    pages = static_cast<std::byte *>(mapping) + kMargin;
    protect(PROT_READ | PROT_WRITE);
    std::fill_n(pages, usable, kPoison);
    offset = guard == Guard::Front ? 0 : usable - roundUp(size, alignment);
  }
  GuardedBuffer(const GuardedBuffer &) = delete;
  ~GuardedBuffer() { munmap(pages - kMargin, usable + 2 * kMargin); }

  std::byte *data() const { return pages + offset; }

  void protect(int access) {
    if (mprotect(pages, usable, access) != 0)
      throw std::bad_alloc();
  }

  /// Covers the bytes that an alignment leaves before the guard.
  void checkNextBytes() const {
    std::byte *end = data() + size;
    if (std::any_of(end, std::min(end + 64, pages + usable),
                    [](std::byte byte) { return byte != kPoison; }))
      throw std::runtime_error("the call wrote past the end of its workspace");
  }

private:
  /// A multiple of any page size in use.
  static constexpr size_t kMargin = 1 << 16;
  static constexpr std::byte kPoison{0xFF};

  static size_t roundUp(size_t number, size_t unit) {
    return (number + unit - 1) / unit * unit;
  }

  size_t size, usable, offset = 0;
  std::byte *pages = nullptr;
};

} // namespace

static void plant(PlantedFault fault, void *&result, const void *argument) {
  if (fault == PlantedFault::Overrun)
    result = static_cast<std::byte *>(result) + sizeof(double);
  else if (fault == PlantedFault::Underrun)
    result = static_cast<std::byte *>(result) - sizeof(double);
  else if (fault == PlantedFault::Overwrite)
    result = const_cast<void *>(argument);
}

std::vector<Array> callGuarded(const Executable &executable,
                               const std::vector<Array> &arguments, Guard guard,
                               PlantedFault fault) {
  std::deque<GuardedBuffer> buffers;
  std::vector<const void *> inputs;
  for (const Array &argument : arguments) {
    GuardedBuffer &buffer = buffers.emplace_back(argument.bytes(), guard);
    std::copy_n(static_cast<const std::byte *>(argument.data()),
                argument.bytes(), buffer.data());
    buffer.protect(PROT_READ);
    inputs.push_back(buffer.data());
  }

  std::vector<int64_t> extents = executable.extentsOf(arguments);
  std::vector<Array> results;
  std::vector<void *> outputs;
  for (const Type &type : executable.resultTypesFor(extents)) {
    size_t bytes = results.emplace_back(Array::uninitialized(type)).bytes();
    outputs.push_back(buffers.emplace_back(bytes, guard).data());
  }
  if (!inputs.empty())
    plant(fault, outputs.front(), inputs.front());

  for (int64_t capacity = 1;;) {
    size_t bytes = executable.workspaceBytes(extents, capacity);
    GuardedBuffer workspace(bytes, guard, Executable::kWorkspaceAlignment);
    RunStatus status = executable.run(
        {inputs, outputs, {workspace.data(), bytes}, extents, capacity});
    workspace.checkNextBytes();
    if (status.code == RunStatus::Ok)
      break;
    if (status.code != RunStatus::TapeFull || status.tapeNeeded <= capacity)
      throw std::runtime_error("the call ended with status " +
                               std::to_string(status.code));
    capacity = status.tapeNeeded;
  }

  for (size_t i = 0; i < results.size(); ++i)
    std::copy_n(static_cast<const std::byte *>(outputs[i]), results[i].bytes(),
                static_cast<std::byte *>(results[i].mutableData()));
  return results;
}

} // namespace hop::test
