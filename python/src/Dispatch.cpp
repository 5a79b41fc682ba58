//===- Dispatch.cpp - A call that is already compiled ---------------------===//
//
// Python runs only on a miss, and for a leaf that `borrow` cannot read.
//
//===----------------------------------------------------------------------===//

#include "hop/eager.h"
#include "hop/executable.h"
#include "hop/ops.h"
#include "python/src/Bindings.h"

#include <cstring>

namespace hop::python {

namespace {
/// One compiled version of a Python function.
struct Specialization {
  Executable executable;
  nb::object resultStructure;
  std::vector<bool> weakResults;
  /// The last arguments of each call.
  std::vector<Buffer> captured;
};
} // namespace

/// This thread's `Mode` (see _config.py), which it owns, or null for the usual.
static thread_local PyObject *mode = nullptr;

static nb::any getMode() { return nb::borrow<nb::any>(mode ? mode : Py_None); }

static void setMode(nb::object next) {
  Py_XDECREF(
      std::exchange(mode, next.is_none() ? nullptr : next.release().ptr()));
}

/// The class hop.Array, whose attribute `_value` is a Buffer or a Tensor.
static nb::handle arrayClass() {
  static nb::handle type;
  if (!type)
    type =
        nb::object(nb::module_::import_("hop._array").attr("Array")).release();
  return type;
}

static nb::handle valueName() {
  static nb::handle name = PyUnicode_InternFromString("_value");
  return name;
}

/// `hop.Array(buffer)`, without the time that Python takes for `__init__`.
static nb::object makeArray(Buffer buffer) {
  nb::object array = nb::steal(PyType_GenericAlloc(
      reinterpret_cast<PyTypeObject *>(arrayClass().ptr()), 0));
  if (!array)
    throw nb::python_error();
  nb::setattr(array, valueName(), nb::cast(std::move(buffer)));
  return array;
}

std::optional<Buffer> borrowLeaf(nb::handle leaf) {
  if (!leaf.type().is(arrayClass()))
    return python::borrow(leaf);
  return python::borrow(nb::getattr(leaf, valueName()));
}

/// Equal for two lists of buffers just if one executable serves both.
static nb::bytes describe(const std::vector<Buffer> &buffers) {
  std::vector<int64_t> words;
  words.reserve(6 * buffers.size());
  for (const Buffer &buffer : buffers) {
    const Type &type = buffer.type();
    words.insert(words.end(), {static_cast<int64_t>(type.dtype), buffer.isWeak,
                               type.rank()});
    words.insert(words.end(), type.shape.begin(), type.shape.end());
  }
  return nb::bytes(words.data(), words.size() * sizeof(int64_t));
}

// These two run without the GIL. `buffers` holds a reference to each argument,
// so they never drop the last one, which could call into Python.

static std::vector<Array> callOnHost(const Executable &executable,
                                     const std::vector<Buffer> &buffers) {
  std::vector<Array> arguments;
  arguments.reserve(buffers.size());
  for (const Buffer &buffer : buffers)
    arguments.push_back(buffer.toHost());
  return executable.call(arguments);
}

static std::vector<DeviceArray>
callOnDevice(const Executable &executable, const std::vector<Buffer> &buffers) {
  std::vector<DeviceArray> arguments;
  arguments.reserve(buffers.size());
  for (const Buffer &buffer : buffers)
    arguments.push_back(buffer.toDevice(executable.target()));
  if (std::optional<void *> stream = getNamedStream())
    return executable.callOnStream(arguments, *stream);
  // Another library could reuse its array's memory on a stream of its own.
  if (executable.hasWhileLoop() ||
      std::ranges::any_of(buffers, &Buffer::isForeign))
    return executable.callOnDevice(arguments);
  return executable.callOnStream(arguments, /*stream=*/nullptr);
}

/// The results stay on a GPU if any argument is on one.
static nb::any run(const Specialization &compiled,
                   std::vector<Buffer> buffers) {
  buffers.insert(buffers.end(), compiled.captured.begin(),
                 compiled.captured.end());
  auto wrap = [&](auto call) {
    decltype(call(compiled.executable, buffers)) results;
    callInterruptibly(compiled.executable, [&](const Executable &executable) {
      results = call(executable, buffers);
    });
    std::vector<nb::object> leaves;
    leaves.reserve(results.size());
    for (size_t i = 0; i != results.size(); ++i)
      leaves.push_back(
          makeArray({std::move(results[i]), compiled.weakResults[i]}));
    return nb::borrow<nb::any>(unflatten(compiled.resultStructure, leaves));
  };
  if (std::ranges::any_of(buffers, &Buffer::onDevice) &&
      compiled.executable.target().device())
    return wrap(callOnDevice);
  return wrap(callOnHost);
}

nb::any callSpecialization(nb::handle specialization,
                           std::vector<Buffer> buffers) {
  return run(nb::cast<const Specialization &>(specialization),
             std::move(buffers));
}

/// See `Dispatcher` in _jit.py for the methods of `owner`.
static nb::any dispatch(nb::handle owner, const nb::dict &cache,
                        nb::handle statics, nb::handle tree) {
  if (isTracing())
    return nb::borrow<nb::any>(owner.attr("inline")(statics, tree));
  if (mode && nb::cast<bool>(owner.attr("is_disabled")()))
    return nb::borrow<nb::any>(owner.attr("call_plainly")(statics, tree));

  std::vector<nb::object> leaves;
  nb::object structure = flatten(tree, leaves);
  std::vector<Buffer> buffers;
  buffers.reserve(leaves.size());
  for (const nb::object &leaf : leaves) {
    std::optional<Buffer> buffer = borrowLeaf(leaf);
    buffers.push_back(buffer ? std::move(*buffer)
                             : nb::cast<Buffer>(owner.attr("convert")(
                                   leaf, structure, buffers.size())));
  }

  nb::tuple key =
      nb::make_tuple(statics, structure, describe(buffers), getMode());
  // A reference of our own, since another thread may evict it during the call.
  nb::object compiled =
      nb::borrow(PyDict_GetItemWithError(cache.ptr(), key.ptr()));
  if (!compiled && PyErr_Occurred())
    throw nb::python_error();
  if (!compiled)
    compiled = owner.attr("specialize")(key, statics, structure, buffers);
  return callSpecialization(compiled, std::move(buffers));
}

/// A copy of `buffer` on the host, which is `earlier` if that is still equal.
static Buffer takeSnapshot(const Buffer &buffer,
                           const std::optional<Buffer> &earlier) {
  Array values = buffer.toHost();
  if (earlier && earlier->type() == values.type() && values.bytes() != 0 &&
      std::memcmp(earlier->toHost().data(), values.data(), values.bytes()) == 0)
    return *earlier;
  return {values.clone(), buffer.isWeak};
}

/// What keeps a function outside `jit` from compiling again for new data.
static void bindCaptures(nb::module_ &module) {
  module.def("take_snapshot", takeSnapshot, nb::arg(), nb::arg().none());
  module.def("hidden_constant", [](const Buffer &values, Location where) {
    Tensor tensor = detail::hiddenConstant(values.toHost(), where);
    return values.isWeak ? weak({tensor, where}) : tensor;
  });
  module.def("expose_constants", [](const Function &function) {
    auto [exposed, values] = detail::exposeConstants(function);
    std::vector<Buffer> buffers;
    for (Array &value : values)
      buffers.push_back({std::move(value)});
    return std::pair(exposed, buffers);
  });
}

void bindDispatch(nb::module_ &module) {
  nb::class_<Specialization>(module, "Specialization")
      .def(nb::init<Executable, nb::object, std::vector<bool>,
                    std::vector<Buffer>>(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("__call__", run);
  module.def("dispatch", dispatch);
  module.def("get_mode", getMode);
  module.def("set_mode", setMode, nb::arg().none());
  bindCaptures(module);
}

} // namespace hop::python
