//===- Onnx.cpp - ONNX models, and calls of them by name ------------------===//
//
// A frame of a streaming model takes microseconds, so a call that has been
// compiled runs no Python. See onnx.py for the rest.
//
//===----------------------------------------------------------------------===//

#include "hop/onnx.h"
#include "python/src/Bindings.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

namespace hop::python {

namespace {

/// The base of `hop.onnx.Model`. A *position* is that of an input, or after
/// those of an initializer.
struct NamedCall {
  nb::dict positions;
  std::vector<DType> dtypes;
  size_t numInputs;
  /// Whether the value at each position is a part of the program.
  std::vector<bool> isFixed = std::vector<bool>(dtypes.size());
};

} // namespace

/// Equal for two calls just if one executable serves both.
static nb::bytes makeKey(const NamedCall &self,
                         const std::vector<size_t> &positions,
                         const std::vector<Buffer> &buffers) {
  std::string key;
  key.reserve(64 * buffers.size());
  auto append = [&](const void *data, size_t bytes) {
    key.append(static_cast<const char *>(data), bytes);
  };
  for (size_t i = 0; i != buffers.size(); ++i) {
    const Shape &shape = buffers[i].type().shape;
    bool isFixed = self.isFixed[positions[i]];
    size_t header[] = {positions[i], shape.size(), isFixed};
    append(header, sizeof(header));
    append(shape.data(), shape.size() * sizeof(int64_t));
    if (isFixed) {
      Array values = buffers[i].toHost();
      append(values.data(), values.bytes());
    }
  }
  return nb::bytes(key.data(), key.size());
}

static nb::any callByName(nb::pointer_and_handle<NamedCall> self,
                          const nb::args &args, const nb::kwargs &kwargs) {
  auto callSlowly = [&] {
    return nb::borrow<nb::any>(self.h.attr("_inline")(args, kwargs));
  };
  if (isTracing() || args.size() > self.p->numInputs)
    return callSlowly();

  std::vector<size_t> positions;
  std::vector<Buffer> buffers;
  positions.reserve(args.size() + kwargs.size());
  buffers.reserve(positions.capacity());
  auto add = [&](size_t position, nb::handle leaf) {
    std::optional<Buffer> buffer = borrowLeaf(leaf);
    if (!buffer || buffer->type().dtype != self.p->dtypes[position])
      buffer = nb::cast<Buffer>(self.h.attr("_convert")(position, leaf));
    positions.push_back(position);
    buffers.push_back(std::move(*buffer));
  };
  for (nb::handle leaf : args)
    add(positions.size(), leaf);
  for (auto [name, leaf] : kwargs) {
    nb::handle position = PyDict_GetItem(self.p->positions.ptr(), name.ptr());
    if (!position)
      return callSlowly();
    add(nb::cast<size_t>(position), leaf);
  }

  static nb::handle cacheName = PyUnicode_InternFromString("_cache");
  nb::object cache = nb::getattr(self.h, cacheName);
  nb::object compiled = nb::borrow(
      PyDict_GetItem(cache.ptr(), makeKey(*self.p, positions, buffers).ptr()));
  if (!compiled)
    compiled = self.h.attr("_specialize")(positions, buffers);
  if (!nb::inst_check(compiled))
    return nb::borrow<nb::any>(compiled(buffers));
  return callSpecialization(compiled, std::move(buffers));
}

/// A NeedsValue, as its message, its names and its probe.
using Question =
    std::tuple<std::string, std::vector<std::string>, std::optional<Function>>;

static std::variant<Function, Question>
importFunction(const onnx::Model &model, std::map<std::string, Shape> shapes,
               const std::map<std::string, Buffer> &values,
               std::vector<std::string> initializers,
               const std::map<std::string, std::string> &states) {
  onnx::Options options{.shapes = std::move(shapes),
                        .initializers = std::move(initializers)};
  for (const auto &[name, value] : values)
    options.values[name] = value.toHost();
  for (const auto &[input, output] : states)
    options.states.push_back({input, output});
  try {
    return model.function(options);
  } catch (const onnx::NeedsValue &need) {
    return Question(need.what(), need.names, need.probe);
  }
}

void bindOnnx(nb::module_ &module) {
  nb::class_<onnx::Input>(module, "OnnxInput")
      .def_ro("name", &onnx::Input::name)
      .def_ro("dtype", &onnx::Input::dtype)
      .def_ro("shape", &onnx::Input::shape);

  nb::class_<onnx::Model>(module, "OnnxModel")
      .def_static("load",
                  [](const nb::bytes &path) {
                    return onnx::Model::load({path.c_str(), path.size()});
                  })
      .def_static("parse",
                  [](const nb::bytes &bytes) {
                    return onnx::Model::parse({bytes.c_str(), bytes.size()});
                  })
      .def("inputs", &onnx::Model::inputs, nb::rv_policy::copy)
      .def("outputs", &onnx::Model::outputs)
      .def("weights", &onnx::Model::weights)
      .def("initializers",
           [](const onnx::Model &self) {
             std::map<std::string, Buffer> buffers;
             for (const auto &[name, values] : self.initializers())
               buffers[name] = {values};
             return buffers;
           })
      .def("function", importFunction);
  module.def("argument_names", &Function::argumentNames);

  nb::class_<NamedCall>(module, "NamedCall")
      .def(nb::init<nb::dict, std::vector<DType>, size_t>())
      .def("__call__", callByName,
           nb::sig("def __call__(self, *args: object, **kwargs: object) -> "
                   "typing.Any"));
  module.def("call_key", makeKey);
  module.def("fix_input", [](NamedCall &self, size_t position) {
    self.isFixed.at(position) = true;
  });
}

} // namespace hop::python
