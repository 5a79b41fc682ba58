//===- StableHlo.cpp - Programs that JAX has lowered ----------------------===//

#include "hop/stablehlo.h"
#include "python/src/Bindings.h"
#include "python/src/HostFunctions.h"

#include <nanobind/stl/map.h>

namespace hop::python {

using stablehlo::CustomCall;

namespace {
/// What runs one custom call. Python makes it, and may never be called by it.
struct Handler {
  HostFunction function;
};
} // namespace

static Function
parse(std::string_view text, std::string sourceName,
      const std::function<std::optional<Handler>(CustomCall)> &findHandler) {
  auto find = [&](const CustomCall &call) {
    return findHandler(call).value_or(Handler()).function;
  };
  return stablehlo::parse(
      text, {.sourceName = std::move(sourceName), .findHostFunction = find});
}

void bindStableHlo(nb::module_ &module) {
  nb::class_<CustomCall>(module, "CustomCall")
      .def_ro("target", &CustomCall::target)
      .def_ro("config", &CustomCall::config)
      .def_ro("operand_types", &CustomCall::operandTypes, nb::rv_policy::copy)
      .def_ro("result_types", &CustomCall::resultTypes, nb::rv_policy::copy);
  nb::class_<Handler>(module, "CallHandler")
      .def_static("from_python",
                  [](PythonFunction function) {
                    return Handler{toHostFunction(std::move(function))};
                  })
      .def_static("from_syevd",
                  [](const nb::capsule &routine, const CustomCall &call) {
                    return Handler{wrapSyevd(routine.data(), call)};
                  })
      .def_static("from_gesdd",
                  [](const nb::capsule &routine, const CustomCall &call) {
                    return Handler{wrapGesdd(routine.data(), call)};
                  });
  module.def("parse_stablehlo", parse,
             nb::call_guard<nb::gil_scoped_release>());
}

} // namespace hop::python
