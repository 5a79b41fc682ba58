//===- Bindings.h - The parts of the extension hop._core --------*- C++ -*-===//
//
// The extension mirrors the C++ API, and adds what a cached call must not do in
// Python. The build writes its stub, and the package gives it JAX's names.
//
//===----------------------------------------------------------------------===//

#ifndef HOP_PYTHON_SRC_BINDINGS_H
#define HOP_PYTHON_SRC_BINDINGS_H

#include "hop/executable.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace hop::python {

namespace nb = nanobind;

/// The data behind a hop.Array that is not traced.
struct Buffer {
  std::variant<Array, DeviceArray> data;
  bool isWeak = false;
  /// The data is on a GPU, and belongs to another library.
  bool isForeign = false;

  const Type &type() const;
  /// Null unless the data is on a GPU.
  const DeviceArray *onDevice() const {
    return std::get_if<DeviceArray>(&data);
  }
  /// These copy the data only if it is elsewhere.
  Array toHost() const;
  DeviceArray toDevice(const Target &target) const;
};

/// Reads a Buffer, a Python number, a DLPack capsule or an object with the
/// buffer protocol, and copies it only if it is not dense. Gives nothing for
/// any other object or element type, and for a GPU's data.
std::optional<Buffer> borrow(nb::handle object);

/// `borrow`, which also reads a hop.Array.
std::optional<Buffer> borrowLeaf(nb::handle leaf);

/// Calls a `_core.Specialization`.
nb::any callSpecialization(nb::handle specialization,
                           std::vector<Buffer> buffers);

/// The CUstream of this thread's innermost `hop.on_stream`.
std::optional<void *> getNamedStream();

/// Appends the leaves of `tree`, and returns its structure (see _tree.py).
nb::object flatten(nb::handle tree, std::vector<nb::object> &leaves);
nb::object unflatten(nb::handle structure, std::span<const nb::object> leaves);

/// Runs `call` without the GIL, on a copy of `executable` that Ctrl-C cancels.
void callInterruptibly(const Executable &executable,
                       const std::function<void(const Executable &)> &call);

void bindBuffers(nb::module_ &module);
void bindDebug(nb::module_ &module);
void bindDispatch(nb::module_ &module);
void bindElementwise(nb::module_ &module);
void bindOnnx(nb::module_ &module);
void bindOps(nb::module_ &module);
void bindPrograms(nb::module_ &module);
void bindRandom(nb::module_ &module);
void bindStableHlo(nb::module_ &module);
void bindTrees(nb::module_ &module);

/// Whether this thread is inside `_core.trace`.
bool isTracing();

} // namespace hop::python

#endif // HOP_PYTHON_SRC_BINDINGS_H
