//===- Buffers.cpp - Other libraries' data, and Hop's data for them -------===//

#include "python/src/Bindings.h"

#include <nanobind/ndarray.h>

namespace hop::python {

namespace dlpack = nb::dlpack;

static bool isAligned(const void *data, DType dtype) {
  return reinterpret_cast<uintptr_t>(data) % bytesOf(dtype) == 0;
}

/// Only Python's own numbers are weak: NumPy's float64 is a subclass of float.
static std::optional<Buffer> fromNumber(PyObject *object) {
  if (PyBool_Check(object))
    return Buffer{Array::scalar(object == Py_True)};
  if (PyFloat_CheckExact(object))
    return Buffer{Array::scalar(PyFloat_AsDouble(object)), true};
  if (!PyLong_Check(object))
    return std::nullopt;
  int overflow = 0;
  int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow != 0)
    return std::nullopt;
  return Buffer{Array::scalar(number), true};
}

/// Reads a format of Python's `struct` module.
static std::optional<DType> dtypeOfFormat(const Py_buffer &view) {
  std::string_view format = view.format ? view.format : "B";
  if (format == "f")
    return DType::F32;
  if (format == "d")
    return DType::F64;
  if (format == "?")
    return DType::Bool;
  if (format == "i" || format == "l" || format == "q")
    return view.itemsize == 4 ? DType::I32 : DType::I64;
  return std::nullopt;
}

namespace {
/// Keeps an object's memory in place. It must be destroyed with the GIL held.
struct HeldView : Py_buffer {
  HeldView() : Py_buffer{} {}
  HeldView(const HeldView &) = delete;
  ~HeldView() { PyBuffer_Release(this); }
};
} // namespace

static std::optional<Buffer> fromBufferProtocol(PyObject *object) {
  auto view = std::make_shared<HeldView>();
  if (PyObject_GetBuffer(object, view.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  std::optional<DType> dtype = dtypeOfFormat(*view);
  if (!dtype || !isAligned(view->buf, *dtype))
    return std::nullopt;
  Type type{*dtype, Shape(view->shape, view->shape + view->ndim)};
  if (PyBuffer_IsContiguous(view.get(), 'C'))
    return Buffer{Array::borrow(view->buf, std::move(type), view)};

  std::vector<int64_t> strides;
  for (Py_ssize_t bytes : std::span(view->strides, view->ndim)) {
    if (bytes % view->itemsize != 0)
      return std::nullopt;
    strides.push_back(bytes / view->itemsize);
  }
  return Buffer{Array::fromStrided(view->buf, std::move(type), strides, view)};
}

static dlpack::dtype toDLPack(DType dtype) {
  return visitDType(dtype, []<typename T>(T) { return nb::dtype<T>(); });
}

static std::optional<DType> fromDLPack(dlpack::dtype given) {
  for (DType dtype :
       {DType::F32, DType::F64, DType::I64, DType::I32, DType::Bool}) {
    if (toDLPack(dtype) == given)
      return dtype;
  }
  return std::nullopt;
}

static const dlpack::dltensor *openCapsule(PyObject *capsule) {
  struct Versioned {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    dlpack::dltensor tensor;
  };
  if (PyCapsule_IsValid(capsule, "dltensor"))
    return static_cast<dlpack::dltensor *>(
        PyCapsule_GetPointer(capsule, "dltensor"));
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
    return nullptr;
  auto *managed = static_cast<Versioned *>(
      PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  return managed->major == dlpack::major_version ? &managed->tensor : nullptr;
}

/// Holds the capsule instead of consuming it, so its own destructor frees it.
static std::optional<Buffer> fromCapsule(nb::handle capsule) {
  const dlpack::dltensor *tensor = openCapsule(capsule.ptr());
  if (!tensor || (tensor->device.device_type != nb::device::cpu::value &&
                  tensor->device.device_type != nb::device::cuda_host::value))
    return std::nullopt;
  std::optional<DType> dtype = fromDLPack(tensor->dtype);
  const char *data = static_cast<char *>(tensor->data) + tensor->byte_offset;
  if (!dtype || !isAligned(data, *dtype))
    return std::nullopt;
  Type type{*dtype, Shape(tensor->shape, tensor->shape + tensor->ndim)};
  auto owner = std::make_shared<nb::object>(nb::borrow(capsule));
  if (!tensor->strides)
    return Buffer{Array::borrow(data, std::move(type), owner)};
  std::span<const int64_t> strides(tensor->strides, tensor->ndim);
  return Buffer{Array::fromStrided(data, std::move(type), strides, owner)};
}

std::optional<Buffer> borrow(nb::handle object) {
  if (std::optional<Buffer> number = fromNumber(object.ptr()))
    return number;
  if (PyObject_CheckBuffer(object.ptr()))
    return fromBufferProtocol(object.ptr());
  if (PyCapsule_CheckExact(object.ptr()))
    return fromCapsule(object);
  if (nb::isinstance<Buffer>(object))
    return nb::cast<Buffer>(object);
  return std::nullopt;
}

static nb::ndarray<nb::numpy> viewWithNumPy(nb::handle_t<Buffer> self) {
  const Array &array = nb::cast<const Buffer &>(self).array;
  std::vector<size_t> shape(array.shape().begin(), array.shape().end());
  return {const_cast<void *>(array.data()),
          shape.size(),
          shape.data(),
          self,
          /*strides=*/nullptr,
          toDLPack(array.dtype())};
}

void bindBuffers(nb::module_ &module) {
  nb::class_<Buffer>(module, "Buffer")
      .def_prop_ro("type", [](const Buffer &self) { return self.array.type(); })
      .def_ro("is_weak", &Buffer::isWeak)
      .def("numpy", viewWithNumPy, nb::rv_policy::reference)
      .def("copy", [](const Buffer &self, DType dtype, bool isWeak) {
        const Array &array = self.array;
        return Buffer{dtype == array.dtype() ? array.clone()
                                             : array.astype(dtype),
                      isWeak && dtype != DType::Bool};
      });
  module.def("borrow", borrow, nb::arg().none());
}

} // namespace hop::python
