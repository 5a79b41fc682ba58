//===- device_array.h - Data that stays on a target -------------*- C++ -*-===//

#ifndef HOP_DEVICE_ARRAY_H
#define HOP_DEVICE_ARRAY_H

#include "hop/array.h"
#include "hop/target.h"

namespace hop {

/// Dense, row-major elements in a target's memory, so that calls on a GPU can
/// pass data on without a transfer.
///
/// Ownership: a handle, as an Array is. It keeps its target alive.
///
/// Threads: any number may use it at once.
class HOP_API DeviceArray {
public:
  static DeviceArray upload(const Target &target, const Array &values);
  static DeviceArray uninitialized(const Target &target, Type type);

  /// `Array::fromStrided` for the target's memory. It waits for the work that
  /// is queued on the default stream, and any other work on the elements must
  /// have ended. Elements that are not dense are copied through the host.
  static DeviceArray fromStrided(const Target &target, const void *data,
                                 Type type, std::span<const int64_t> strides,
                                 std::shared_ptr<const void> owner = nullptr);

  const Type &type() const { return elements.type(); }
  const Target &target() const { return home; }
  /// An address on the target.
  const void *data() const { return elements.data(); }

  Array download() const;

private:
  DeviceArray(Target home, Array elements)
      : home(std::move(home)), elements(std::move(elements)) {}

  Target home;
  /// Borrows an address that the host must not follow.
  Array elements;
};

} // namespace hop

#endif // HOP_DEVICE_ARRAY_H
