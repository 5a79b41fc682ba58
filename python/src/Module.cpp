//===- Module.cpp - The extension's entry point, errors and types ---------===//

#include "python/src/Bindings.h"

#include <unordered_set>

namespace hop::python {

/// Raises what the function `maker` of hop._errors makes of the message.
static void setError(const char *maker, std::string_view message) {
  try {
    nb::object error =
        nb::module_::import_("hop._errors")
            .attr(maker)(nb::bytes(message.data(), message.size()));
    PyErr_SetObject(error.type().ptr(), error.ptr());
  } catch (nb::python_error &failure) {
    failure.restore();
  }
}

static void translate(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error &error) {
    setError("from_core", error.what());
  } catch (const InternalError &error) {
    setError("internal_from_core", error.what());
  }
}

/// A Location borrows its file's name, so the names are kept for good. The GIL
/// guards them.
static std::string_view intern(const nb::bytes &file) {
  static std::unordered_set<std::string> files;
  return *files.emplace(file.c_str(), file.size()).first;
}

static void bindTypes(nb::module_ &module) {
  nb::class_<Location>(module, "Location")
      .def("__init__",
           [](Location *self, const nb::bytes &file, unsigned line) {
             new (self) Location(intern(file), line);
           });

  nb::enum_<DType> dtypes(module, "DType");
  for (const auto &row : hop::detail::kDTypes)
    dtypes.value(std::string(row.numpyName).c_str(), row.dtype);

  module.attr("DYNAMIC") = dynamic;
  nb::class_<Type>(module, "Type")
      .def(nb::init<DType, Shape>())
      .def_ro("dtype", &Type::dtype)
      .def_ro("shape", &Type::shape)
      .def("__str__", [](const Type &type) { return toString(type); });
}

} // namespace hop::python

NB_MODULE(_core, module) {
  using namespace hop::python;
  // Caches of compiled functions are meant to last until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  bindTypes(module);
  bindBuffers(module);
  bindTrees(module);
  bindOps(module);
  bindElementwise(module);
  bindRandom(module);
  bindPrograms(module);
  bindDebug(module);
  bindStableHlo(module);
  bindDispatch(module);
  bindOnnx(module);
}
