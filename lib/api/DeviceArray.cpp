//===- DeviceArray.cpp - Data that stays on a target ----------------------===//

#include "hop/device_array.h"
#include "lib/api/Messages.h"
#include "lib/api/TargetImpl.h"
#include "lib/api/Types.h"

#include <bit>

namespace hop {

static mlir::hop::Memory &memoryOf(const Target &target) {
  return target.impl().backend->getMemory();
}

DeviceArray DeviceArray::uninitialized(const Target &target, Type type) {
  // Borrowing checks the type, and reads nothing.
  size_t bytes = Array::borrow(&target, type).bytes();
  void *block =
      valueOrThrow(memoryOf(target).allocate(std::max<size_t>(bytes, 1)));
  std::shared_ptr<void> owner(
      block, [target](void *block) { memoryOf(target).release(block); });
  return {target, Array::borrow(block, std::move(type), std::move(owner))};
}

DeviceArray DeviceArray::upload(const Target &target, const Array &values) {
  DeviceArray copy = uninitialized(target, values.type());
  if (values.size() != 0)
    throwIfError(memoryOf(target).upload(const_cast<void *>(copy.data()),
                                         values.data(), values.bytes()));
  return copy;
}

Array DeviceArray::download() const {
  Array copy = Array::uninitialized(type());
  if (copy.size() != 0)
    throwIfError(
        memoryOf(home).download(copy.mutableData(), data(), copy.bytes()));
  return copy;
}

DeviceArray DeviceArray::fromStrided(const Target &target, const void *data,
                                     Type type,
                                     std::span<const int64_t> strides,
                                     std::shared_ptr<const void> owner) {
  Array view = Array::borrow(data, std::move(type), std::move(owner));
  bool isDense = hasDenseStrides(view, strides);
  throwIfError(memoryOf(target).waitForStream(
      std::bit_cast<void *>(mlir::hop::kDefaultStream)));
  if (isDense)
    return {target, view};

  // The offsets of the first and the last element in memory.
  int64_t first = 0, last = 0;
  for (auto [extent, stride] : llvm::zip(view.shape(), strides))
    (stride < 0 ? first : last) += (extent - 1) * stride;
  auto lead = -first * static_cast<int64_t>(bytesOf(view.dtype()));
  DeviceArray covered(target,
                      Array::borrow(static_cast<const char *>(data) - lead,
                                    {view.dtype(), {last - first + 1}}));
  Array copy = covered.download();
  return upload(
      target, Array::fromStrided(static_cast<const char *>(copy.data()) + lead,
                                 view.type(), strides));
}

} // namespace hop
